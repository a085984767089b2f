package fsm

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	// MaxDelay is the furthest that a message can be put off: ten years.
	MaxDelay = 3653 * 24 * time.Hour

	// maxSentPropertiesBytes leaves room for what parking a message adds.
	maxSentPropertiesBytes = record.MaxPropertiesBytes - 256
)

// Send stores messages in one queue, all of them or none. A delayed message is
// parked instead, and its due time is fixed.
type Send struct {
	Queue QueueID // a negative ID stands for any queue

	// CreateQueues, if positive, creates a missing topic with so many queues.
	CreateQueues int32

	// IdempotencyKey, if set, makes a repeat of this send on the same topic
	// store nothing and get the same receipt, for at least [IdempotencyWindow].
	IdempotencyKey string

	// CheckAfter, if positive, makes these half messages, which wait for a
	// [EndTransaction]. It is when to ask the producer, if none has come.
	CheckAfter time.Duration

	SysFlag        record.SysFlag
	BornMillis     int64
	BornHost       netip.AddrPort
	ReconsumeTimes int32
	Messages       []Message
}

// Message is the part of a [Send] that differs between the members of a batch.
type Message struct {
	Flag       int32
	Properties record.Properties
	Body       []byte
	Delay      Delay

	// ReplaceKey, if set, first cancels the topic's pending messages that have
	// this business key.
	ReplaceKey string
}

// Delay says when a message is due. The first positive field counts.
type Delay struct {
	Level    int32 // one above the table means the highest
	After    time.Duration
	AtMillis int64 // Unix time
}

func (d *Delay) code(c *codec.Codec) {
	codec.Int(c, &d.Level)
	codec.Int(c, &d.After)
	codec.Int(c, &d.AtMillis)
}

func (*Send) kind() kind { return kindSend }

func (s *Send) code(c *codec.Codec) {
	codeQueueID(c, &s.Queue)
	codec.Int(c, &s.CreateQueues)
	codec.Text(c, &s.IdempotencyKey)
	codec.Int(c, &s.CheckAfter)
	codec.Int(c, &s.SysFlag)
	codec.Int(c, &s.BornMillis)
	codec.Host(c, &s.BornHost)
	codec.Int(c, &s.ReconsumeTimes)
	codec.List(c, &s.Messages, func(c *codec.Codec, m *Message) {
		codec.Int(c, &m.Flag)
		m.Delay.code(c)
		codec.Text(c, &m.ReplaceKey)
		codec.Text(c, &m.Properties)
		codec.Text(c, &m.Body)
	})
}

func (s *Send) apply(b *batch) Result {
	var receipt Receipt
	attempt := attempt{kindSend, s.Queue.Topic, s.IdempotencyKey}
	if b.findReceipt(attempt, receipt.code) {
		return Result{Receipt: receipt}
	}
	if err := s.check(b); err != nil {
		return Result{Err: err}
	}
	t := b.topics.Get(s.Queue.Topic)
	if t == nil {
		t = b.putTopic(NewTopic(s.Queue.Topic, s.CreateQueues))
	}
	// Retention keeps a retry for its group, which may never have joined or committed.
	if group, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix); isRetry && b.version >= version2 {
		b.ensureGroup(group)
	}
	receipt = Receipt{QueueID: s.Queue.ID, Host: b.host, Positions: make([]int64, len(s.Messages))}
	if receipt.QueueID < 0 {
		receipt.QueueID = int32(b.applied % uint64(t.WriteQueues))
	}
	for i, m := range s.Messages {
		if m.ReplaceKey != "" {
			replaced := b.matching(t, Selector{Key: m.ReplaceKey}, math.MaxInt) // check has counted them
			b.each(replaced, b.cancel)
			receipt.Replaced += len(replaced)
		}
		r := s.record(b, m)
		level, due := b.dueTime(m.Delay)
		wait, isDelayed := s.wait(b, level, due)
		if due == 0 && m.Delay.AtMillis > 0 && b.version >= version2 {
			// The time has passed, but the message and its life still show it.
			wait.due = m.Delay.AtMillis * int64(time.Millisecond)
			b.stampDue(t, &r, m.Delay.AtMillis)
		}
		switch {
		case isDelayed:
			b.park(t, receipt.QueueID, &r, wait)
		case m.Delay.AtMillis > 0 || m.ReplaceKey != "":
			b.releaseAtOnce(t, receipt.QueueID, &r, cmp.Or(wait.due, b.now))
		default:
			b.enqueue(t, receipt.QueueID, &r)
		}
		receipt.Positions[i] = r.Position
		if i == 0 {
			receipt.QueueOffset, receipt.Due = r.QueueOffset, fromNanos(due)
		}
	}
	b.keepReceipt(attempt, receipt.code)
	return Result{Receipt: receipt}
}

func (s *Send) check(b *batch) error {
	t := NewTopic(s.Queue.Topic, max(s.CreateQueues, 1))
	if err := b.checkPut(t); err != nil {
		return err
	}
	if existing := b.topics.Get(t.Name); existing != nil {
		t = existing.Topic
		if err := s.checkReplacing(b, existing); err != nil {
			return err
		}
	} else if s.CreateQueues <= 0 {
		return fmt.Errorf("%w: %q; create it first", ErrNoTopic, t.Name)
	}
	if t.Perm&transport.PermWrite == 0 {
		return fmt.Errorf("%w: the topic %q does not allow writing", ErrForbidden, t.Name)
	}
	if len(s.Messages) == 0 {
		return fmt.Errorf("%w send: it has no message", ErrInvalid)
	}
	for _, m := range s.Messages {
		if len(m.Properties) > maxSentPropertiesBytes {
			return fmt.Errorf("%w message: its properties take %d bytes; the limit is %d",
				ErrInvalid, len(m.Properties), maxSentPropertiesBytes)
		}
		if err := b.checkDelay(m.Delay); err != nil {
			return err
		}
	}
	return t.checkQueue(max(s.Queue.ID, 0))
}

func (b *batch) checkDelay(d Delay) error {
	if d.After > MaxDelay || d.AtMillis > (b.now+int64(MaxDelay))/int64(time.Millisecond) {
		return fmt.Errorf("%w due time: it is more than ten years from now, which is the limit", ErrInvalid)
	}
	return nil
}

// checkReplacing bounds what one send cancels: one each, and maxMatches more.
func (s *Send) checkReplacing(b *batch, t *topic) error {
	var replaced []delayed
	most, counted := maxMatches+len(s.Messages), make(map[string]bool)
	for _, m := range s.Messages {
		if m.ReplaceKey == "" || counted[m.ReplaceKey] {
			continue
		}
		counted[m.ReplaceKey] = true
		replaced = append(replaced, b.matching(t, Selector{Key: m.ReplaceKey}, most-len(replaced)+1)...)
		if len(replaced) > most {
			return tooManyMatches(m.ReplaceKey)
		}
	}
	return b.checkMatchedKeys(t, replaced)
}

func (s *Send) record(b *batch, m Message) record.Record {
	// Consumers show the unique key as the message's id. Without one they show
	// its position, which a delay or a retry would change.
	if m.Properties.Get(record.PropertyUniqueKey) == "" {
		m.Properties = m.Properties.With(record.PropertyUniqueKey, record.MessageID(b.host, b.log.End()))
	}
	return record.Record{
		Flag: m.Flag, Properties: m.Properties, Body: m.Body,
		SysFlag: s.SysFlag, BornMillis: s.BornMillis, BornHost: s.BornHost, ReconsumeTimes: s.ReconsumeTimes,
	}
}

// dueTime returns a delay's level, if it has one, and when it ends: 0 for a
// message that is not to be parked.
func (b *batch) dueTime(d Delay) (level int, due int64) {
	switch {
	case d.Level > 0:
		level = min(int(d.Level), len(b.settings.levels))
		return level, b.now + int64(b.settings.levels[level-1])
	case d.After > 0:
		return 0, b.now + int64(d.After)
	case d.AtMillis > b.now/int64(time.Millisecond):
		return 0, d.AtMillis * int64(time.Millisecond)
	}
	return 0, 0
}

// wait says how a message waits, if it does.
func (s *Send) wait(b *batch, level int, due int64) (d delayed, isDelayed bool) {
	switch {
	case s.CheckAfter > 0:
		return delayed{stage: stageHalf, due: max(due, b.now), checkAt: b.now + int64(min(s.CheckAfter, MaxDelay))}, true
	// A level's queue is read from its head, so it must stay in order of due
	// time. After the level's delay was shortened, a new message would be held
	// up there by older ones.
	case level > 0 && due >= b.bounds.Get(levelRef(level)).lastTime:
		return delayed{stage: stageLevel, due: due, level: level}, true
	}
	return delayed{stage: stageTimer, due: due}, due != 0
}
