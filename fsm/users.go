package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// maxUsers keeps the list of them all within one frame.
const maxUsers = 1000

var usersSubject = subject{ID: -3}

func userKey(name string) key { return newKey(spaceUser).text(name) }

// userValue has the secret as it is: checking a signature takes the secret itself.
func userValue(u *transport.User) codec.Func {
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

func readUsers(r pebble.Reader) (users []transport.User, err error) {
	err = scan(r, prefixed(newKey(spaceUser)), func(_ key, value []byte) (bool, error) {
		users = append(users, transport.User{})
		return true, codec.Decode(value, userValue(&users[len(users)-1]))
	})
	slices.SortFunc(users, func(a, b transport.User) int { return strings.Compare(a.Name, b.Name) })
	return users, err
}

func (b *batch) usersBut(name string) []transport.User {
	users, err := readUsers(b.writes)
	b.ok(err)
	return slices.DeleteFunc(users, func(u transport.User) bool { return u.Name == name })
}

func (b *batch) noteUsersChanged() {
	if b.version >= version2 {
		b.putAccess(true, b.now)
	}
	b.wake(usersSubject)
}

// checkManaged refuses a set of users that nobody could change again.
func checkManaged(users []transport.User, outsideAdmin bool) error {
	if outsideAdmin || len(users) == 0 || slices.ContainsFunc(users, func(u transport.User) bool { return u.Admin }) {
		return nil
	}
	return fmt.Errorf("%w change: no user would be an admin, so nobody could manage them; add one with --admin first", ErrInvalid)
}

// PutUser creates a user, or replaces one. With no secret it keeps the old one.
type PutUser struct {
	User transport.User

	// OutsideAdmin says that the leader has an admin of its own, who is not in the state.
	OutsideAdmin bool
}

func (*PutUser) kind() kind { return kindPutUser }

func (p *PutUser) code(c *codec.Codec) {
	userValue(&p.User)(c)
	codec.Bool(c, &p.OutsideAdmin)
}

func (p *PutUser) apply(b *batch) Result {
	user := p.User
	if err := user.Check(); err != nil {
		return Result{Err: fmt.Errorf("%w user: %w", ErrInvalid, err)}
	}
	if user.Secret == "" {
		var old transport.User
		if !b.get(userKey(user.Name), userValue(&old)) {
			return Result{Err: fmt.Errorf("user %w: %q, and a new one needs a secret", ErrNotFound, user.Name)}
		}
		user.Secret = old.Secret
	}
	users := append(b.usersBut(user.Name), user)
	if len(users) > maxUsers {
		return Result{Err: fmt.Errorf("%w user: there are %d already, which is the limit", ErrInvalid, maxUsers)}
	}
	if err := checkManaged(users, p.OutsideAdmin); err != nil {
		return Result{Err: err}
	}
	b.put(userKey(user.Name), userValue(&user))
	b.noteUsersChanged()
	return Result{}
}

// DeleteUser removes a user, if there is one of that name.
type DeleteUser struct {
	Name         string
	OutsideAdmin bool // as in [PutUser]
}

func (*DeleteUser) kind() kind { return kindDeleteUser }

func (d *DeleteUser) code(c *codec.Codec) {
	codec.Text(c, &d.Name)
	codec.Bool(c, &d.OutsideAdmin)
}

func (d *DeleteUser) apply(b *batch) Result {
	rest := b.usersBut(d.Name)
	if b.version >= version2 {
		if !b.get(userKey(d.Name), userValue(new(transport.User))) {
			return Result{}
		}
		if len(rest) == 0 && !d.OutsideAdmin {
			return Result{Err: fmt.Errorf(`%w change: %q is the last user, and without it nobody could use the cluster; `+
				`add another admin first, or open the cluster to anyone with "tminus user unlock"`, ErrInvalid, d.Name)}
		}
	}
	if err := checkManaged(rest, d.OutsideAdmin); err != nil {
		return Result{Err: err}
	}
	b.delete(userKey(d.Name))
	b.noteUsersChanged()
	return Result{}
}

// Users returns every user, with its secret, sorted by name.
func (v *View) Users() (users []transport.User, err error) {
	err = v.withFiles(func(st *readState) (err error) {
		users, err = readUsers(st.index)
		return err
	})
	return users, err
}

// WatchUsers returns a channel that is closed at the next change to the users or the
// lock, before its command has a result. Take it before the [View].
func (s *State) WatchUsers() <-chan struct{} { return s.signals.next(usersSubject) }
