package fsm

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Access says whether a Raft group serves only its users. The lock outlasts
// them, and only [SetLocked] lifts it, so that no other change opens a group.
type Access struct {
	Locked   bool
	HasUsers bool
	// ChangedAt is the log's time, in Unix nanoseconds, at which an admin last
	// changed the users or lifted the lock. It is 0 if none has.
	ChangedAt int64
}

func (a *Access) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.BoolField(f, 1, &a.Locked)
		codec.BoolField(f, 2, &a.HasUsers)
		codec.IntField(f, 3, &a.ChangedAt)
	})
}

// Supersedes reports whether a replica that has own should go by a, which is
// another replica's or another group's. Admins change one group after another, and
// a group must not undo such a change by following one that has yet to get it.
func (a Access) Supersedes(own Access) bool {
	switch {
	case !a.Locked || own.HasUsers:
		return false
	case own.Locked:
		return a.HasUsers && own.ChangedAt == 0
	default:
		return a.ChangedAt >= own.ChangedAt
	}
}

// readAccess also suits a state of version 1, which has users but no such key.
func readAccess(r pebble.Reader) (a Access, err error) {
	if _, err := get(r, newKey(spaceAccess), a.code); err != nil {
		return a, err
	}
	err = scan(r, prefixed(newKey(spaceUser)), func(key, []byte) (bool, error) {
		a.Locked, a.HasUsers = true, true
		return false, nil
	})
	return a, err
}

func (b *batch) access() Access {
	a, err := readAccess(b.writes)
	b.ok(err)
	return a
}

func (b *batch) putAccess(locked bool, changedAt int64) {
	b.put(newKey(spaceAccess), (&Access{Locked: locked, ChangedAt: changedAt}).code)
	b.wake(usersSubject)
}

// Access returns whether the group is locked. [State.WatchUsers] tells of a change.
func (v *View) Access() (a Access, err error) {
	err = v.withFiles(func(st *readState) (err error) {
		a, err = readAccess(st.index)
		return err
	})
	return a, err
}

// SetLocked locks a group that may have no users, or removes them all and opens it.
type SetLocked struct {
	Locked bool
}

func (*SetLocked) kind() kind     { return kindSetLocked }
func (*SetLocked) since() Version { return version2 }

func (s *SetLocked) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.BoolField(f, 1, &s.Locked) })
}

func (s *SetLocked) apply(b *batch) Result {
	if s.Locked {
		b.putAccess(true, b.access().ChangedAt)
		return Result{}
	}
	for _, user := range b.usersBut("") {
		b.delete(userKey(user.Name))
	}
	b.putAccess(false, b.now)
	return Result{}
}

// AdoptUsers takes over another group's lock and users, if [Access.Supersedes] says so.
type AdoptUsers struct {
	From  Access
	Users []transport.User
}

func (*AdoptUsers) kind() kind     { return kindAdoptUsers }
func (*AdoptUsers) since() Version { return version2 }

func (a *AdoptUsers) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.PositionalField(f, 1, a.From.code)
		codec.PositionalField(f, 2, func(c *codec.Codec) {
			codec.List(c, &a.Users, func(c *codec.Codec, u *transport.User) { userValue(u)(c) })
		})
	})
}

func (a *AdoptUsers) apply(b *batch) Result {
	if !a.From.Supersedes(b.access()) {
		return Result{}
	}
	for _, user := range a.Users {
		b.put(userKey(user.Name), userValue(&user))
	}
	b.putAccess(true, a.From.ChangedAt)
	return Result{}
}
