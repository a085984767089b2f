package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Access says whether a Raft group serves only its users. The lock outlasts
// them, and only [SetLocked] lifts it, so that no other change opens a group.
type Access struct {
	Locked   bool
	HasUsers bool
	// ChangedAt is the time, in Unix nanoseconds, at which an admin last changed the
	// users or lifted the lock, in this group or in one that it has adopted from. It rises
	// with each change, however far the groups' clocks differ. It is 0 if there was none.
	ChangedAt int64
	// Revision counts this group's changes, those that it has adopted too.
	Revision int64
}

func (a *Access) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.BoolField(f, 1, &a.Locked)
		codec.BoolField(f, 2, &a.HasUsers)
		codec.IntField(f, 3, &a.ChangedAt)
		codec.IntField(f, 4, &a.Revision)
	})
}

// Follows reports whether a replica should go by other, which is another replica's or
// another group's. Nobody follows into being open. Admins unlock one group after another,
// and a group must not undo that by following one that is still locked.
func (a Access) Follows(other Access) bool {
	return other.Locked && (a.Locked || other.ChangedAt >= a.ChangedAt)
}

// SetLocked locks a group that may have no users, or removes them all and opens it.
type SetLocked struct {
	Locked bool
}

func (*SetLocked) kind() kind     { return kindSetLocked }
func (*SetLocked) since() Version { return Version2 }

func (s *SetLocked) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.BoolField(f, 1, &s.Locked) })
}

// UserValue has the secret as it is: checking a signature takes the secret itself.
func UserValue(u *transport.User) codec.Func {
	return func(c *codec.Codec) {
		codec.Text(c, &u.Name)
		secret := string(u.Secret)
		codec.Text(c, &secret)
		u.Secret = transport.Secret(secret)
		for _, patterns := range []*[]string{&u.Send, &u.Consume, &u.Groups, &u.AdminTopics, &u.AdminGroups} {
			codec.List(c, patterns, codec.Text)
		}
		codec.Bool(c, &u.Monitor)
		codec.Bool(c, &u.Admin)
	}
}

// PutUser creates a user, or replaces one. With no secret it keeps the old one.
type PutUser struct {
	User transport.User

	// OutsideAdmin says that the leader has an admin of its own, who is not in the state.
	OutsideAdmin bool
}

func (*PutUser) kind() kind { return kindPutUser }

func (p *PutUser) Code(c *codec.Codec) {
	UserValue(&p.User)(c)
	codec.Bool(c, &p.OutsideAdmin)
}

// DeleteUser removes a user. A locked group records that even if it has none of that
// name, since another group may.
type DeleteUser struct {
	Name         string
	OutsideAdmin bool // as in [PutUser]
}

func (*DeleteUser) kind() kind { return kindDeleteUser }

func (d *DeleteUser) Code(c *codec.Codec) {
	codec.Text(c, &d.Name)
	codec.Bool(c, &d.OutsideAdmin)
}
