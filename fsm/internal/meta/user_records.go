package meta

import (
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

func stampKey(name string) store.Key { return store.NewKey(store.SpaceUserStamp).Text(name) }

// ReadUserRecords returns a record of every user, and of each that was removed, sorted by name.
func ReadUserRecords(r store.Reader) (records []command.UserRecord, _ error) {
	stamps := map[string]command.UserStamp{}
	err := store.Scan(r, store.Prefixed(store.NewKey(store.SpaceUserStamp)), func(key store.Key, value []byte) (bool, error) {
		var stamp command.UserStamp
		err := codec.Decode(value, stamp.Code)
		if name := store.TextAt(key, 1); stamp.Removed {
			records = append(records, command.UserRecord{User: transport.User{Name: name}, Stamp: stamp})
		} else {
			stamps[name] = stamp
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	users, err := ReadUsers(r)
	for _, user := range users {
		records = append(records, command.UserRecord{User: user, Stamp: stamps[user.Name]})
	}
	slices.SortFunc(records, func(a, b command.UserRecord) int { return strings.Compare(a.User.Name, b.User.Name) })
	return records, err
}

func currentRecords(b *store.Batch) []command.UserRecord {
	records, err := ReadUserRecords(b.Writes)
	b.OK(err)
	return records
}

func putRecord(b *store.Batch, r command.UserRecord) {
	if r.Stamp.Removed {
		b.Delete(userKey(r.User.Name))
	} else {
		b.Put(userKey(r.User.Name), command.UserValue(&r.User))
	}
	if b.Version >= command.Version2 {
		b.Put(stampKey(r.User.Name), r.Stamp.Code)
	}
}

func putRemoval(b *store.Batch, name string, at int64) {
	putRecord(b, command.UserRecord{User: transport.User{Name: name}, Stamp: command.UserStamp{Since: at, ChangedAt: at, Removed: true}})
}

// AdoptUsers applies a [command.AdoptUsers].
func AdoptUsers(b *store.Batch, a *command.AdoptUsers) command.Result {
	own := currentAccess(b)
	news, changes := a.News(own, currentRecords(b))
	if !changes {
		return command.Result{}
	}
	for _, r := range news {
		putRecord(b, r)
	}
	putAccess(b, true, max(own.ChangedAt, a.From.ChangedAt))
	return command.Result{}
}
