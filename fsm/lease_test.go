package fsm

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// leaseStep runs the steps of scripts that concern leases. Tokens are written as times of the story.
func (s *script) leaseStep(d *datadriven.TestData, queue command.QueueID, group string, quota command.Quota) string {
	a := s.args
	id := command.LeaseID{Queue: queue, Offset: int64(a.number("offset", 0)), Token: a.millis("token")}
	do := func(cmd command.Command) string { return outcome(s.do(s.now, cmd).Err, "ok") }
	switch d.Cmd {
	case "start-receiving":
		return do(&command.StartReceiving{Group: group, Topic: queue.Topic, FromFirst: d.HasArg("from-first")})
	case "stop-receiving":
		return do(&command.StopReceiving{Group: group, Topic: queue.Topic})
	case "policy":
		return do(&command.PutPolicy{Group: group, Policy: command.Policy{FIFO: d.HasArg("fifo"), MaxRetries: int32(a.number("retries", command.DefaultRetries))}})
	case "lease":
		return s.lease(queue, group)
	case "admit-retries":
		return counted(s.do(s.now, &command.AdmitRetries{Group: group, Topic: queue.Topic, Quota: quota}))
	case "ack":
		return fmt.Sprint(s.do(s.now, &command.Ack{Group: group, Leases: []command.LeaseID{id}}).Acked[0])
	case "hide":
		return do(&command.ChangeInvisibility{Group: group, Lease: id, Invisible: a.duration("for", 0)})
	case "give-up":
		return do(&command.GiveUp{Group: group, Lease: id})
	case "shorten":
		return counted(s.do(s.now, &command.ShortenLeases{Group: group, Holder: command.Holder(a.number("holder", 0)), After: a.duration("for", 0)}))
	case "expire-last":
		due, from, err := s.View().LastAttemptsDue(0, epoch.Add(s.now))
		require.NoError(s.t, err)
		result := s.do(s.now, &command.ExpireLastAttempts{From: from, Quota: quota})
		require.Equal(s.t, due, result.Count > 0)
		return counted(result)
	case "reset":
		return do(&command.Reset{Group: group, Topic: queue.Topic, Offsets: []command.QueueOffset{{QueueID: queue.ID, Offset: id.Offset}}})
	case "make-read-only":
		return do(&command.PutTopic{Topic: command.Topic{Name: queue.Topic, ReadQueues: 1, WriteQueues: 1, Perm: transport.PermRead}})
	case "leases":
		return s.describeLeases(queue, group)
	}
	return "unknown step " + d.Cmd
}

// lease claims what its arguments name, as a leader with any knowledge might.
func (s *script) lease(queue command.QueueID, group string) string {
	a := s.args
	offsets := func(name string) (list []int64) {
		var numbers []int
		a.d.MaybeScanArgs(a.t, name, &numbers)
		for _, n := range numbers {
			list = append(list, int64(n))
		}
		return list
	}
	claim := command.Claim{Queue: queue, Due: offsets("due"), New: offsets("new")}
	if len(claim.New) > 0 {
		claim.From, claim.Until = claim.New[0], claim.New[len(claim.New)-1]+1
	}
	claim.From, claim.Until = int64(a.number("from", int(claim.From))), int64(a.number("until", int(claim.Until)))
	result := s.do(s.now, &command.Lease{
		Group: group, Topic: a.text("as", queue.Topic), Claims: []command.Claim{claim}, Invisible: a.duration("for", 30*time.Second),
		Holder: command.Holder(a.number("holder", 0)), MaxAttempts: int32(a.number("attempts", 0)), AttemptID: a.text("once", ""),
	})
	if len(result.Grant.Messages) == 0 {
		return outcome(result.Err, "nothing")
	}
	out := fmt.Sprintln("token", time.UnixMilli(result.Grant.Token).Sub(epoch))
	for _, m := range result.Grant.Messages {
		out += fmt.Sprintf("%d: attempt %d\n", m.Offset, m.Attempt)
	}
	return out
}

func (s *script) describeLeases(queue command.QueueID, group string) string {
	s.requireSoundLeases()
	lags, err := s.View().Lags(group, queue.Topic)
	require.NoError(s.t, err)
	lag := lags[queue.ID]
	var out strings.Builder
	fmt.Fprintf(&out, "offset %d, lag %d, %d open\n", lag.Next, lag.Messages(), lag.Open)
	for offset := range lag.Max {
		l, found, err := s.View().Lease(group, queue, offset)
		require.NoError(s.t, err)
		if found {
			fmt.Fprintf(&out, "%d: attempt %d until %s", offset, l.Attempt, l.Deadline.Sub(epoch))
			out.WriteString(map[bool]string{true: ", held"}[l.Held] + map[bool]string{true: ", the last"}[l.Last] + "\n")
		}
	}
	return out.String()
}

// requireSoundLeases checks each cursor against its leases, their messages and their deadlines.
func (r *replica) requireSoundLeases() {
	st, open, listed := r.store, 0, 0
	for q, cursor := range st.Cursors.All() {
		want := cursor
		want.First, want.Open, want.Held = cursor.Next, 0, 0
		require.NoError(r.t, leases.Scan(st.Index, q, store.Cursor{Next: math.MaxInt64, Open: math.MaxInt64}, func(l leases.Lease) bool {
			want.First, want.Open = min(want.First, l.Offset), want.Open+1
			if l.Holder != 0 {
				want.Held++
			}
			_, stored, err := store.FindSlot(st.Index, q.QueueRef, l.Offset)
			require.NoError(r.t, err)
			require.True(r.t, stored && l.Offset >= st.Bounds.Get(q.QueueRef).Min && l.Offset < cursor.Next, "%+v", l)

			if l.Last {
				attempts, err := leases.LastAttempts(st.Index, l.Deadline, l.Deadline, math.MaxInt)
				require.NoError(r.t, err)
				require.Contains(r.t, attempts, leases.LastAttempt{Queue: q, Offset: l.Offset, Deadline: l.Deadline})
			} else {
				due, err := leases.Due(st.Index, q, cursor, l.Origin, l.Deadline, math.MaxInt)
				require.NoError(r.t, err)
				require.Contains(r.t, due, l.Offset)
				listed++
			}
			return true
		}))
		require.Equal(r.t, want, cursor)
		if t := st.TopicsByID.Get(q.Topic); !t.Deleting && t.CheckQueue(q.ID) == nil {
			offset, err := r.View().Offset(q.Group, command.QueueID{Topic: t.Name, ID: q.ID})
			require.NoError(r.t, err)
			require.Equal(r.t, cursor.First, offset)
		}
		open += int(cursor.Open)
	}
	require.Equal(r.t, open, r.countKeys(store.SpaceLease))
	require.Equal(r.t, listed, r.countKeys(store.SpaceDeadline))
}

func (r *replica) countKeys(space byte) (count int) {
	require.NoError(r.t, store.Scan(r.store.Index, store.Prefixed(store.NewKey(space)), func(store.Key, []byte) (bool, error) {
		count++
		return true, nil
	}))
	return count
}

// drawLeaseCommand looks at a replica only to make most commands count.
func drawLeaseCommand(t *rapid.T, r *replica, quota command.Quota) command.Command {
	const group, retries = "g", transport.RetryPrefix + "g"
	topic := pick(t, "topic", "a", "a", "a", "b", letters)
	queue := command.QueueID{Topic: pick(t, "of", topic, topic, topic, retries), ID: pick[int32](t, "queue", 0, 0, 0, 1)}
	cursor, receives := r.View().Cursor(group, queue)
	if !receives && queue.Topic == retries {
		return &command.AdmitRetries{Group: group, Topic: topic, Quota: quota}
	} else if !receives {
		return &command.StartReceiving{Group: group, Topic: topic, FromFirst: rapid.Bool().Draw(t, "first")}
	}

	ref, _ := r.store.Resolve(queue)
	q := store.GroupQueue{Group: group, QueueRef: ref}
	claim, ids := command.Claim{Queue: queue, From: cursor.Next - pick[int64](t, "stale", 0, 0, 0, 1), Until: min(cursor.Next+3, cursor.End)}, []command.LeaseID{}
	require.NoError(t, leases.Scan(r.store.Index, q, r.store.Cursors.Get(q), func(l leases.Lease) bool {
		claim.Due, ids = append(claim.Due, l.Offset), append(ids, command.LeaseID{Queue: queue, Offset: l.Offset, Token: l.Token})
		return true
	}))
	ids = append(ids, command.LeaseID{Queue: queue, Token: 1})
	require.NoError(t, store.ScanSlots(r.store.Index, ref, cursor.Next, claim.Until, func(offset int64, _ store.Slot) (bool, error) {
		if pick(t, "matches", true, true, true, false) {
			claim.New = append(claim.New, offset)
		}
		return true, nil
	}))

	id, invisible, holder := pick(t, "lease", ids...), pick(t, "invisible", 0, time.Second, time.Hour), pick[command.Holder](t, "holder", 0, 1, 2)
	lease := &command.Lease{
		Group: group, Topic: topic, Claims: []command.Claim{claim}, Invisible: invisible, Holder: holder,
		Ordered: pick(t, "ordered", false, false, true), MaxAttempts: pick[int32](t, "attempts", 0, 1, 2), AttemptID: pick(t, "attempt", "", "", "k1"),
	}
	return pick[command.Command](t, "of leases", lease, lease, lease, lease, lease, lease,
		&command.Ack{Group: group, Leases: []command.LeaseID{id, pick(t, "other", ids...)}}, &command.GiveUp{Group: group, Lease: id},
		&command.ChangeInvisibility{Group: group, Lease: id, Invisible: invisible}, &command.ShortenLeases{Group: group, Holder: holder, After: invisible},
		&command.ExpireLastAttempts{Quota: quota}, &command.AdmitRetries{Group: group, Topic: topic, Quota: quota},
		&command.Send{Queue: command.QueueID{Topic: retries}, Messages: []command.Message{{Body: []byte("retry")}}},
		&command.PutPolicy{Group: group, Policy: command.Policy{FIFO: rapid.Bool().Draw(t, "fifo"), MaxRetries: 1, Delays: pick(t, "delays", nil, transport.Backoff{time.Second})}},
		&command.PutWebhook{Group: group, Webhook: transport.Webhook{Topic: topic, URL: pick(t, "url", "", "url")}},
		&command.SetConsumeMode{Group: group, Topic: topic, Pop: true}, &command.StopReceiving{Group: group, Topic: queue.Topic})
}
