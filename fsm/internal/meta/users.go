package meta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// These keep the list of all users, and of all removals, within one frame. No removal
// is forgotten, since a group or a backup that has missed it may return at any time.
const (
	maxUsers     = 1000
	maxUserNames = 40_000
)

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

// checkNameFits refuses to record one name too many.
func checkNameFits(b *store.Batch, name string) error {
	records := currentRecords(b)
	if len(records) < maxUserNames || slices.ContainsFunc(records, func(r command.UserRecord) bool { return r.User.Name == name }) {
		return nil
	}
	return fmt.Errorf("%w user: %d names have been used, which is the limit; use that of a user who was removed", command.ErrInvalid, maxUserNames)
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
	var old transport.User
	exists := b.Get(userKey(user.Name), command.UserValue(&old))
	if user.Secret == "" && !exists {
		return command.Result{Err: fmt.Errorf("user %w: %q, and a new one needs a secret", command.ErrNotFound, user.Name)}
	}
	user.Secret = cmp.Or(user.Secret, old.Secret)
	users := append(usersExcept(b, user.Name), user)
	if len(users) > maxUsers && !exists { // groups that add users while apart can pass the limit
		return command.Result{Err: fmt.Errorf("%w user: there are %d already, which is the limit", command.ErrInvalid, maxUsers)}
	}
	if err := cmp.Or(checkManaged(users, p.OutsideAdmin), checkNameFits(b, user.Name)); err != nil {
		return command.Result{Err: err}
	}
	var stamp command.UserStamp
	b.Get(stampKey(user.Name), stamp.Code)
	stamp.ChangedAt, stamp.Removed = noteChange(b, true), false
	if !exists {
		stamp.Since = stamp.ChangedAt
	}
	putRecord(b, command.UserRecord{User: user, Stamp: stamp})
	return command.Result{}
}

// DeleteUser applies a [command.DeleteUser].
func DeleteUser(b *store.Batch, d *command.DeleteUser) command.Result {
	rest := usersExcept(b, d.Name)
	if b.Version >= command.Version2 {
		access := currentAccess(b)
		if !access.Locked {
			return command.Result{}
		}
		if len(rest) == 0 && access.HasUsers && !d.OutsideAdmin {
			return command.Result{Err: fmt.Errorf(`%w change: %q is the last user, and without it nobody could use the cluster; `+
				`add another admin first, or open the cluster to anyone with "tminus user unlock"`, command.ErrInvalid, d.Name)}
		}
	}
	if err := cmp.Or(checkManaged(rest, d.OutsideAdmin), checkNameFits(b, d.Name)); err != nil {
		return command.Result{Err: err}
	}
	putRemoval(b, d.Name, noteChange(b, true))
	return command.Result{}
}
