package fsm

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// TestScripts runs the stories in testdata/scripts. Times count from the start of
// the story, and "now" and "version" stay as they were until a step gives them. After a change,
// "go test -rewrite" writes the new output; read that diff before you keep it.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := script{replica: newReplica(t, t.TempDir()), positions: make(map[string]int64)}
		defer func() { s.close() }()
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.args = arguments{t, d}
			s.now = s.args.duration("now", s.now)
			s.version = command.Version(s.args.number("version", int(s.version)))
			return s.step(d)
		})
	})
}

type script struct {
	*replica
	args arguments
	now  time.Duration

	positions map[string]int64 // of each message sent, by its body
}

func (s *script) step(d *datadriven.TestData) string {
	a := s.args
	queue := command.QueueID{Topic: a.text("topic", "orders"), ID: int32(a.number("queue", 0))}
	group, client := a.text("group", "billing"), a.text("client", "")
	quota := command.Quota{Messages: a.number("max", 100), Bytes: a.number("bytes", 1<<20)}
	switch d.Cmd {
	case "send":
		return s.send(queue, d.Input)
	case "deliver":
		return counted(s.do(s.now, &command.Deliver{Level: a.number("level", 1), From: int64(a.number("from", 0)), Quota: quota}))
	case "fire":
		return counted(s.do(s.now, &command.Fire{Topic: queue.Topic, Quota: quota}))
	case "cancel", "move":
		return s.amend(queue.Topic, d.Cmd == "cancel")
	case "commit-half", "rollback-half", "abandon-half":
		decision := map[string]command.Decision{"commit-half": command.Commit, "rollback-half": command.Rollback, "abandon-half": command.Abandon}[d.Cmd]
		return outcome(s.do(s.now, &command.EndTransaction{Position: s.positions[a.text("id", "")], ProducerGroup: group, Decision: decision}).Err, "ok")
	case "check-halves":
		return s.checkHalves(quota, !d.HasArg("no-producer"))
	case "pause":
		return outcome(s.do(s.now, &command.PauseReleases{Topic: queue.Topic, Paused: !d.HasArg("undo")}).Err, "ok")
	case "rate":
		return outcome(s.do(s.now, &command.LimitReleases{Topic: queue.Topic, PerSecond: int64(a.number("limit", 0))}).Err, "ok")
	case "bulk-cancel", "bulk-move", "bulk-step":
		return s.bulkStep(d, queue.Topic, quota)
	case "list":
		return s.list(queue.Topic)
	case "trim":
		trim := &command.TrimV1{Until: s.View().Progress().LogEnd, BeforeMillis: epoch.Add(a.duration("before", 0)).UnixMilli(), Quota: quota}
		return counted(s.do(s.now, trim))
	case "hold":
		return outcome(s.do(s.now, &command.HoldReleases{Hold: !d.HasArg("undo")}).Err, "ok")
	case "set":
		name, value, _ := strings.Cut(d.Input, "=")
		return outcome(s.do(s.now, &command.Configure{Settings: []command.Setting{{Name: name, Value: value}}}).Err, "ok")
	case "delete-group":
		return outcome(s.do(s.now, &command.DeleteGroup{Name: group}).Err, "ok")
	case "delete-topic":
		return counted(s.do(s.now, &command.DeleteTopic{Name: queue.Topic, Quota: quota, Resume: d.HasArg("resume")})) + fmt.Sprint(", deleting ", s.View().DeletingTopics())
	case "levels":
		return outcome(s.do(s.now, &command.Configure{Settings: []command.Setting{{Name: "messageDelayLevel", Value: d.Input}}}).Err, strings.Join(s.View().LevelTable(), " "))
	case "topic":
		return outcome(s.do(s.now, &command.PutTopic{Topic: command.NewTopic(queue.Topic, int32(a.number("queues", 1)))}).Err, "ok")
	case "commit":
		return outcome(s.do(s.now, &command.CommitOffset{Group: group, Queue: queue, Offset: int64(a.number("offset", 0)), ForwardOnly: d.HasArg("forward-only")}).Err, "ok")
	case "join":
		member := command.Member{ClientID: client, Type: a.text("type", transport.ConsumePush), Model: a.text("model", ""), From: a.text("from", ""), Subscriptions: []command.Subscription{{Topic: queue.Topic}}}
		return outcome(s.do(s.now, &command.Join{Group: group, Member: member}).Err, s.members(group))
	case "leave":
		return outcome(s.do(s.now, &command.Leave{Group: group, ClientID: client}).Err, s.members(group))
	case "lock":
		return fmt.Sprint("granted: ", s.do(s.now, &command.Lock{Group: group, ClientID: client, Queues: []command.QueueID{queue}}).Granted)
	case "unlock":
		return outcome(s.do(s.now, &command.Unlock{Group: group, ClientID: client, Queues: []command.QueueID{queue}}).Err, "ok")
	case "offset":
		offset, err := s.View().Offset(group, queue)
		return outcome(err, offset)
	case "note-start":
		return outcome(s.do(s.now, &command.NoteStart{Group: group, Topic: queue.Topic}).Err, "ok")
	case "start":
		offset, err := s.View().Start(group, queue)
		return outcome(err, offset)
	case "members":
		return s.members(group)
	case "read":
		return describe(s.records(queue))
	case "backlog":
		return s.backlog()
	case "checkpoint":
		s.takeCheckpoint()
		return "ok"
	case "restart":
		s.restart()
		return "ok"
	}
	return s.retentionStep(d, queue, group, quota)
}

// send takes one message from each line of its input.
func (s *script) send(queue command.QueueID, bodies string) string {
	a := s.args
	send := &command.Send{Queue: queue, CreateQueues: int32(a.number("create", 4)), IdempotencyKey: a.text("once", ""), CheckAfter: a.duration("half", 0)}
	common := record.Properties("").With(record.PropertyTags, a.text("tag", "")).With(record.PropertyKeys, a.text("key", a.text("replace", "")))
	if send.CheckAfter > 0 {
		common = common.With(record.PropertyProducerGroup, "billing")
	}
	if a.d.HasArg("start") {
		common = common.With(record.PropertyStartMillis, strconv.FormatInt(a.millis("at"), 10))
	}
	for body := range strings.SplitSeq(bodies, "\n") {
		properties := record.Properties("").With(record.PropertyUniqueKey, "id-"+body) + common
		send.Messages = append(send.Messages, command.Message{Properties: properties, Body: []byte(body), Delay: a.delay(), ReplaceKey: a.text("replace", "")})
	}
	result := s.do(s.now, send)
	r := result.Receipt
	for i, position := range r.Positions {
		s.positions[string(send.Messages[i].Body)] = position
	}
	switch {
	case r.Replaced > 0 && r.Due.IsZero():
		return fmt.Sprint("replaced ", r.Replaced)
	case r.Replaced > 0:
		return fmt.Sprint("replaced ", r.Replaced, ", due at ", r.Due.Sub(epoch))
	case !r.Due.IsZero():
		return fmt.Sprint("due at ", r.Due.Sub(epoch))
	}
	return outcome(result.Err, fmt.Sprint("stored at offset ", r.QueueOffset))
}

// selector names a message by its unique key, its offset id or a business key.
func (s *script) selector() command.Selector {
	if body := s.args.text("id", ""); body != "" {
		return command.Selector{ID: "id-" + body}
	}
	if body := s.args.text("offset-id", ""); body != "" {
		return command.Selector{ID: record.MessageID(leaderHost, s.positions[body])}
	}
	return command.Selector{Key: s.args.text("key", "")}
}

func (s *script) amend(topic string, cancel bool) string {
	result := s.do(s.now, &command.Amend{Topic: topic, Selector: s.selector(), Cancel: cancel, To: s.args.delay(), IdempotencyKey: s.args.text("once", "")})
	answer := fmt.Sprintf("%d changed; %s", result.AmendResult.Changed, result.AmendResult.State)
	if due := result.AmendResult.Due; !due.IsZero() {
		answer += fmt.Sprint(" until ", due.Sub(epoch))
	}
	return outcome(result.Err, answer)
}

func (s *script) list(topic string) string {
	query := PendingQuery{Topic: topic, Selector: s.selector(), FromMillis: s.args.millis("from"), UntilMillis: s.args.millis("until")}
	count, err := s.View().CountPending(query)
	if err != nil {
		return outcome(err, "")
	}
	out := fmt.Sprintf("%d pending\n", count)
	for next := &query.From; next != nil; {
		var page []transport.PendingMessage
		query.From = *next
		page, next, err = s.View().ListPending(query, s.args.number("page", 100))
		require.NoError(s.t, err)
		for _, m := range page {
			out += fmt.Sprintf("%s %s %s\n", m.Due.Sub(epoch), m.State, m.ID)
		}
		if next != nil {
			out += "(next page)\n"
		}
	}
	return strings.ReplaceAll(out, " \n", "\n")
}

func (s *script) checkHalves(quota command.Quota, asked bool) string {
	halves, err := s.View().OverdueHalves(epoch.Add(s.now), quota)
	require.NoError(s.t, err)
	out, reschedule := fmt.Sprintf("%d overdue\n", len(halves)), &command.RescheduleCheck{After: 30 * time.Second}
	for _, half := range halves {
		out += fmt.Sprintf("%s for %s, asked %d times\n", half.Record.Body, half.Record.Topic, half.Checks)
		reschedule.Unasked = append(reschedule.Unasked, half.Record.Position)
	}
	if asked {
		reschedule.Asked, reschedule.Unasked = reschedule.Unasked, nil
	}
	s.do(s.now, reschedule)
	return out
}

func (s *script) members(group string) string {
	var ids []string
	for _, m := range s.View().Members(group) {
		ids = append(ids, m.ClientID)
	}
	return fmt.Sprint("members: ", ids)
}

func (s *script) backlog() string {
	var out strings.Builder
	releaseOrder := func(name string, b Backlog) {
		if b.Pending+b.Delivered+b.Cancelled > 0 {
			fmt.Fprintf(&out, "%s: %d pending, %d delivered, %d cancelled", name, b.Pending, b.Delivered, b.Cancelled)
			if !b.NextDue.IsZero() {
				fmt.Fprintf(&out, ", next at %s", b.NextDue.Sub(epoch))
			}
			out.WriteString("\n")
		}
	}
	for level := 1; level <= command.MaxLevels; level++ {
		b, err := s.View().LevelBacklog(level)
		require.NoError(s.t, err)
		releaseOrder("level "+strconv.Itoa(level), b)
	}
	releaseOrder("timers", s.View().TimerBacklog())
	return out.String()
}

func describe(records []record.Record) string {
	out := fmt.Sprintf("%d messages\n", len(records))
	for _, r := range records {
		out += fmt.Sprintf("%d: %s at %s", r.QueueOffset, r.Body, time.UnixMilli(r.StoreMillis).Sub(epoch))
		for name, value := range r.Properties.All() {
			if name == record.PropertyDueMillis || name == record.PropertyStartMillis {
				millis, _ := strconv.ParseInt(value, 10, 64)
				value = time.UnixMilli(millis).Sub(epoch).String()
			}
			out += " " + name + "=" + value
		}
		out += "\n"
	}
	return out
}

func counted(r command.Result) string { return outcome(r.Err, fmt.Sprint("count ", r.Count)) }

func outcome[T string | int64](err error, otherwise T) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(otherwise)
}

type arguments struct {
	t *testing.T
	d *datadriven.TestData
}

func (a arguments) text(name, otherwise string) string {
	a.d.MaybeScanArgs(a.t, name, &otherwise)
	return otherwise
}

func (a arguments) number(name string, otherwise int) int {
	a.d.MaybeScanArgs(a.t, name, &otherwise)
	return otherwise
}

func (a arguments) duration(name string, otherwise time.Duration) time.Duration {
	d, err := time.ParseDuration(a.text(name, otherwise.String()))
	require.NoError(a.t, err)
	return d
}

// millis returns a time of the story as Unix milliseconds, or 0 if it is not given.
func (a arguments) millis(name string) int64 {
	if !a.d.HasArg(name) {
		return 0
	}
	return epoch.Add(a.duration(name, 0)).UnixMilli()
}

func (a arguments) delay() command.Delay {
	return command.Delay{Level: int32(a.number("level", 0)), After: a.duration("after", 0), AtMillis: a.millis("at")}
}
