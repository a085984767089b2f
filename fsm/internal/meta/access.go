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
	access := command.Access{Locked: locked, ChangedAt: changedAt, Revision: currentAccess(b).Revision + 1}
	b.Put(store.NewKey(store.SpaceAccess), access.Code)
	b.Wake(store.UsersSubject)
}

// noteChange records an admin's change, and returns its time.
func noteChange(b *store.Batch, locked bool) int64 {
	at := max(b.Now, currentAccess(b).ChangedAt+1)
	if b.Version >= command.Version2 {
		putAccess(b, locked, at)
	}
	b.Wake(store.UsersSubject)
	return at
}

// SetLocked applies a [command.SetLocked].
func SetLocked(b *store.Batch, s *command.SetLocked) command.Result {
	if s.Locked {
		putAccess(b, true, currentAccess(b).ChangedAt)
		return command.Result{}
	}
	at := noteChange(b, false)
	for _, user := range usersExcept(b, "") {
		putRemoval(b, user.Name, at)
	}
	return command.Result{}
}
