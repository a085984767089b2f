package meta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// maxUsers keeps the list of them all within one frame.
const maxUsers = 1000

func userKey(name string) store.Key { return store.NewKey(store.SpaceUser).Text(name) }

// ReadUsers returns every user, with its secret, sorted by name.
func ReadUsers(r store.Reader) (users []transport.User, err error) {
	err = store.Scan(r, store.Prefixed(store.NewKey(store.SpaceUser)), func(_ store.Key, value []byte) (bool, error) {
		users = append(users, transport.User{})
		return true, codec.Decode(value, command.UserValue(&users[len(users)-1]))
	})
	slices.SortFunc(users, func(a, b transport.User) int { return strings.Compare(a.Name, b.Name) })
	return users, err
}

func usersExcept(b *store.Batch, name string) []transport.User {
	users, err := ReadUsers(b.Writes)
	b.OK(err)
	return slices.DeleteFunc(users, func(u transport.User) bool { return u.Name == name })
}

func noteUsersChanged(b *store.Batch) {
	if b.Version >= command.Version2 {
		putAccess(b, true, b.Now)
	}
	b.Wake(store.UsersSubject)
}

// checkManaged refuses a set of users that nobody could change again.
func checkManaged(users []transport.User, outsideAdmin bool) error {
	if outsideAdmin || len(users) == 0 || slices.ContainsFunc(users, func(u transport.User) bool { return u.Admin }) {
		return nil
	}
	return fmt.Errorf("%w change: no user would be an admin, so nobody could manage them; add one with --admin first", command.ErrInvalid)
}

// PutUser applies a [command.PutUser].
func PutUser(b *store.Batch, p *command.PutUser) command.Result {
	user := p.User
	if err := user.Check(); err != nil {
		return command.Result{Err: fmt.Errorf("%w user: %w", command.ErrInvalid, err)}
	}
	if user.Secret == "" {
		var old transport.User
		if !b.Get(userKey(user.Name), command.UserValue(&old)) {
			return command.Result{Err: fmt.Errorf("user %w: %q, and a new one needs a secret", command.ErrNotFound, user.Name)}
		}
		user.Secret = old.Secret
	}
	users := append(usersExcept(b, user.Name), user)
	if len(users) > maxUsers {
		return command.Result{Err: fmt.Errorf("%w user: there are %d already, which is the limit", command.ErrInvalid, maxUsers)}
	}
	if err := checkManaged(users, p.OutsideAdmin); err != nil {
		return command.Result{Err: err}
	}
	b.Put(userKey(user.Name), command.UserValue(&user))
	noteUsersChanged(b)
	return command.Result{}
}

// DeleteUser applies a [command.DeleteUser].
func DeleteUser(b *store.Batch, d *command.DeleteUser) command.Result {
	rest := usersExcept(b, d.Name)
	if b.Version >= command.Version2 {
		if !b.Get(userKey(d.Name), command.UserValue(new(transport.User))) {
			return command.Result{}
		}
		if len(rest) == 0 && !d.OutsideAdmin {
			return command.Result{Err: fmt.Errorf(`%w change: %q is the last user, and without it nobody could use the cluster; `+
				`add another admin first, or open the cluster to anyone with "tminus user unlock"`, command.ErrInvalid, d.Name)}
		}
	}
	if err := checkManaged(rest, d.OutsideAdmin); err != nil {
		return command.Result{Err: err}
	}
	b.Delete(userKey(d.Name))
	noteUsersChanged(b)
	return command.Result{}
}
