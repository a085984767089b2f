package meta

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// ReadAccess also suits a state of version 1, which has users but no such key.
func ReadAccess(r store.Reader) (a command.Access, err error) {
	if _, err := store.Get(r, store.NewKey(store.SpaceAccess), a.Code); err != nil {
		return a, err
	}
	err = store.Scan(r, store.Prefixed(store.NewKey(store.SpaceUser)), func(store.Key, []byte) (bool, error) {
		a.Locked, a.HasUsers = true, true
		return false, nil
	})
	return a, err
}

func currentAccess(b *store.Batch) command.Access {
	a, err := ReadAccess(b.Writes)
	b.OK(err)
	return a
}

func putAccess(b *store.Batch, locked bool, changedAt int64) {
	b.Put(store.NewKey(store.SpaceAccess), (&command.Access{Locked: locked, ChangedAt: changedAt}).Code)
	b.Wake(store.UsersSubject)
}

// SetLocked applies a [command.SetLocked].
func SetLocked(b *store.Batch, s *command.SetLocked) command.Result {
	if s.Locked {
		putAccess(b, true, currentAccess(b).ChangedAt)
		return command.Result{}
	}
	for _, user := range usersExcept(b, "") {
		b.Delete(userKey(user.Name))
	}
	putAccess(b, false, b.Now)
	return command.Result{}
}

// AdoptUsers applies a [command.AdoptUsers].
func AdoptUsers(b *store.Batch, a *command.AdoptUsers) command.Result {
	if !a.From.Supersedes(currentAccess(b)) {
		return command.Result{}
	}
	for _, user := range a.Users {
		b.Put(userKey(user.Name), command.UserValue(&user))
	}
	putAccess(b, true, a.From.ChangedAt)
	return command.Result{}
}
