package schedules

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// A schedule whose topic takes no message keeps its next time, but leaves the due
// order. So it loses no occurrence, and costs nothing while it waits.

func blockedBy(topic string) store.Key { return store.NewKey(store.SpaceScheduleBlocked).Text(topic) }

// CheckTopic says why a topic takes no occurrence, if it does not.
func CheckTopic(tables *store.Tables, name string) error {
	t, err := tables.LiveTopic(name)
	if err == nil && t.Perm&transport.PermWrite == 0 {
		return fmt.Errorf("%w: the topic %q does not allow writing", command.ErrForbidden, name)
	}
	return err
}

// Unblockable returns up to limit blocked schedules whose topics take messages again.
// It begins at from, which is nil at first, and returns where to go on: nil at the end.
func Unblockable(st *store.ReadState, from store.Key, limit int) (names []string, next store.Key, err error) {
	rest := store.Prefixed(store.NewKey(store.SpaceScheduleBlocked))
	if from != nil {
		rest.From = from
	}
	for rest.From != nil && len(names) < limit && err == nil {
		span := rest
		rest.From = nil
		err = store.Scan(st.Index, span, func(k store.Key, _ []byte) (bool, error) {
			topic := store.TextAt(k, 1)
			if CheckTopic(&st.Tables, topic) != nil {
				rest.From = blockedBy(topic).End()
				return false, nil
			}
			names = append(names, string(k[len(blockedBy(topic)):]))
			if len(names) == limit {
				rest.From = named(k, "\x00")
			}
			return len(names) < limit, nil
		})
	}
	return names, rest.From, err
}

// Unblock applies a [command.UnblockSchedules].
func Unblock(b *store.Batch, u *command.UnblockSchedules) (result command.Result) {
	for _, name := range u.Names {
		if s, found := find(b, name); found && s.Blocked {
			update(b, s, func(s *Schedule) { s.Blocked = false })
			result.Count++
		}
	}
	finish(b)
	return result
}
