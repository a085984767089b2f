package receive

import (
	"cmp"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// A group that receives makes no copies to retry. But its retry topic gets the dead letters
// that are sent again, and what failed while it still pulled. Those of all its topics share
// a queue, so each is given a lease that is due at once, under the topic that it came from.

// AdmitRetries applies a [command.AdmitRetries].
func AdmitRetries(b *messages.Batch, a *command.AdmitRetries) (result command.Result) {
	t, err := b.LiveTopic(transport.RetryPrefix + a.Group)
	if err := cmp.Or(groups.CheckName(a.Group), err, command.NewTopic(a.Topic, 1).Check()); err != nil {
		return command.Result{Err: err}
	}
	groups.AddCursors(b.Batch, a.Group, t, 0)
	quota := a.Quota
	for id := range t.ReadQueues {
		q := edit(b, a.Group, command.QueueID{Topic: t.Name, ID: id})
		bounds := b.Bounds.Get(q.ID.QueueRef)
		next := max(q.Next, bounds.Min)
		b.OK(b.Slots(q.ID.QueueRef).Scan(b.Writes, next, bounds.Max, func(s *store.Slot) (bool, error) {
			if q.Open >= command.MaxOpenLeases || !quota.Spend(s.Size) {
				return false, nil
			}
			r, ok := b.Read(b.Locate(s.Location))
			q.Add(leases.Lease{Offset: s.Offset, Deadline: b.Now, Attempt: min(max(r.ReconsumeTimes, 0), command.MaxRetries), Origin: originOf(&r, a.Topic)})
			next = s.Offset + 1
			result.Count++
			return ok, nil
		}))
		q.Advance(next)
		q.Save()
	}
	b.Wake(store.LeasesSubject(a.Group))
	return result
}

// originOf does not trust the property, which whoever may send to the retry topic can set.
func originOf(r *record.Record, otherwise string) string {
	origin := r.Properties.Get(record.PropertyRetryTopic)
	if transport.CheckTopic(origin) != nil || strings.HasPrefix(origin, transport.RetryPrefix) {
		return otherwise
	}
	return origin
}
