package messages

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// maxSentPropertiesBytes leaves room for what parking a message adds.
const maxSentPropertiesBytes = record.MaxPropertiesBytes - 256

// Send applies a [command.Send].
func Send(b *Batch, s *command.Send) command.Result {
	var receipt command.Receipt
	attempt := Attempt{receiptOfSend, s.Queue.Topic, s.IdempotencyKey}
	if b.findReceipt(attempt, receipt.Code) {
		return command.Result{Receipt: receipt}
	}
	if err := checkSend(b, s); err != nil {
		return command.Result{Err: err}
	}
	t := b.Topics.Get(s.Queue.Topic)
	if t == nil {
		t = meta.PutTopic(b.Batch, command.NewTopic(s.Queue.Topic, s.CreateQueues))
	}
	// Retention keeps a retry for its group, which may never have joined or committed.
	if group, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix); isRetry && b.Version >= command.Version2 {
		groups.Ensure(b.Batch, group)
	}
	receipt = command.Receipt{QueueID: s.Queue.ID, Host: b.Host, Positions: make([]int64, len(s.Messages))}
	if receipt.QueueID < 0 {
		receipt.QueueID = int32(b.Applied % uint64(t.WriteQueues))
	}
	for i, m := range s.Messages {
		if m.ReplaceKey != "" {
			replaced := b.matching(t, command.Selector{Key: m.ReplaceKey}, math.MaxInt) // checkSend has counted them
			b.Each(replaced, b.Cancel)
			receipt.Replaced += len(replaced)
		}
		r := newRecord(b, s, m)
		level, due := b.dueTime(m.Delay)
		wait, isDelayed := waitOf(b, s, level, due)
		if due == 0 && m.Delay.AtMillis > 0 && b.Version >= command.Version2 {
			// The time has passed, but the message and its life still show it.
			wait.Due = m.Delay.AtMillis * int64(time.Millisecond)
			if b.showsDue(t) {
				r.Properties = withDue(r.Properties, m.Delay.AtMillis)
			}
		}
		switch {
		case isDelayed:
			b.park(t, receipt.QueueID, &r, wait)
		case m.Delay.AtMillis > 0 && b.mustDefer(t):
			b.excuseLateArrival(t)
			b.park(t, receipt.QueueID, &r, wait)
			b.noteDeferred(t, wait.Due)
		case m.Delay.AtMillis > 0 || m.ReplaceKey != "":
			b.releaseAtOnce(t, receipt.QueueID, &r, cmp.Or(wait.Due, b.Now))
		default:
			b.Enqueue(t, receipt.QueueID, &r)
		}
		receipt.Positions[i] = r.Position
		if i == 0 {
			receipt.QueueOffset, receipt.Due = r.QueueOffset, nanos.Time(due)
		}
	}
	b.KeepReceipt(attempt, receipt.Code)
	return command.Result{Receipt: receipt}
}

func checkSend(b *Batch, s *command.Send) error {
	t := command.NewTopic(s.Queue.Topic, max(s.CreateQueues, 1))
	if err := meta.CheckPutTopic(b.Batch, t); err != nil {
		return err
	}
	if existing := b.Topics.Get(t.Name); existing != nil {
		t = existing.Topic
		if err := checkReplacing(b, s, existing); err != nil {
			return err
		}
	} else if s.CreateQueues <= 0 {
		return fmt.Errorf("%w: %q; create it first", command.ErrNoTopic, t.Name)
	}
	if t.Perm&transport.PermWrite == 0 {
		return fmt.Errorf("%w: the topic %q does not allow writing", command.ErrForbidden, t.Name)
	}
	if len(s.Messages) == 0 {
		return fmt.Errorf("%w send: it has no message", command.ErrInvalid)
	}
	for _, m := range s.Messages {
		if len(m.Properties) > maxSentPropertiesBytes {
			return fmt.Errorf("%w message: its properties take %d bytes; the limit is %d",
				command.ErrInvalid, len(m.Properties), maxSentPropertiesBytes)
		}
		if err := b.checkDelay(m.Delay); err != nil {
			return err
		}
	}
	return t.CheckQueue(max(s.Queue.ID, 0))
}

func (b *Batch) checkDelay(d command.Delay) error {
	if d.After > command.MaxDelay || d.AtMillis > (b.Now+int64(command.MaxDelay))/int64(time.Millisecond) {
		return fmt.Errorf("%w due time: it is more than ten years from now, which is the limit", command.ErrInvalid)
	}
	return nil
}

// checkReplacing bounds what one send cancels: one each, and MaxMatches more.
func checkReplacing(b *Batch, s *command.Send, t *store.Topic) error {
	var replaced []Delayed
	most, counted := MaxMatches+len(s.Messages), make(map[string]bool)
	for _, m := range s.Messages {
		if m.ReplaceKey == "" || counted[m.ReplaceKey] {
			continue
		}
		counted[m.ReplaceKey] = true
		replaced = append(replaced, b.matching(t, command.Selector{Key: m.ReplaceKey}, most-len(replaced)+1)...)
		if len(replaced) > most {
			return tooManyMatches(m.ReplaceKey)
		}
	}
	return b.checkMatchedKeys(t, replaced)
}

func newRecord(b *Batch, s *command.Send, m command.Message) record.Record {
	// Consumers show the unique key as the message's id. Without one they show
	// its position, which a delay or a retry would change.
	if m.Properties.Get(record.PropertyUniqueKey) == "" {
		m.Properties = m.Properties.With(record.PropertyUniqueKey, record.MessageID(b.Host, b.Log.End()))
	}
	return record.Record{
		Flag: m.Flag, Properties: m.Properties, Body: m.Body,
		SysFlag: s.SysFlag, BornMillis: s.BornMillis, BornHost: s.BornHost, ReconsumeTimes: s.ReconsumeTimes,
	}
}

// dueTime returns a delay's level, if it has one, and when it ends: 0 for a
// message that is not to be parked.
func (b *Batch) dueTime(d command.Delay) (level int, due int64) {
	switch {
	case d.Level > 0:
		level = min(int(d.Level), len(b.Settings.Levels))
		return level, b.Now + int64(b.Settings.Levels[level-1])
	case d.After > 0:
		return 0, b.Now + int64(d.After)
	case d.AtMillis > b.Now/int64(time.Millisecond):
		return 0, d.AtMillis * int64(time.Millisecond)
	}
	return 0, 0
}

// waitOf says how a message waits, if it does.
func waitOf(b *Batch, s *command.Send, level int, due int64) (d Delayed, isDelayed bool) {
	switch {
	case s.CheckAfter > 0:
		return Delayed{Stage: StageHalf, Due: max(due, b.Now), checkAt: b.Now + int64(min(s.CheckAfter, command.MaxDelay))}, true
	// A level's queue is read from its head, so it must stay in order of due
	// time. After the level's delay was shortened, a new message would be held
	// up there by older ones.
	case level > 0 && due >= b.Bounds.Get(LevelRef(level)).LastTime:
		return Delayed{Stage: StageLevel, Due: due, Level: level}, true
	}
	return Delayed{Stage: StageTimer, Due: due}, due != 0
}
