package core

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	maxLives = 64

	// maxSearchedTopics bounds a search that names no topic, and so asks the
	// index of each.
	maxSearchedTopics = 5000
)

// match is a message that a search has found.
type match struct {
	fsm.Trace
	topic string
}

// LifeRequest asks what has become of the messages with an id or a key.
type LifeRequest struct {
	Topic string // empty for any
	Word  string // a unique key, an offset id or a business key
}

// Life tells the lives of the newest messages that match.
var Life = declare(Spec{Name: "life", Class: Repeatable, Metric: metrics.Query},
	func(u *auth.User, r LifeRequest) error { return maySeeTopicOrScope(u, r.Topic) }, asReport((*call).life))

func (c *call) life(r LifeRequest) ([]transport.Life, error) {
	if r.Word == "" || len(r.Word) > record.MaxPropertiesBytes {
		return nil, invalidf("give a message's id or one of its keys")
	}
	if _, err := (Selector{Key: r.Word}).checked(); err != nil {
		return nil, err
	}
	found, err := c.search(r.Topic, r.Word)
	lives := make([]transport.Life, len(found))
	for i := 0; err == nil && i < len(found); i++ {
		lives[i], err = c.lifeOf(found[i])
		err = cmp.Or(err, c.session.ctx.Err())
	}
	return lives, err
}

// search returns the newest messages that have a word as an id or a key.
func (c *call) search(topic, word string) ([]match, error) {
	if found, err := c.searchByPosition(word); err != nil || len(found) > 0 && cmp.Or(topic, found[0].topic) == found[0].topic {
		return found, err
	}
	if topic != "" {
		if _, exists := c.state.View().Topic(topic); !exists {
			return nil, errNoTopic(topic)
		}
		return c.searchTopics(word, topic)
	}
	var originals, copies []string
	for _, name := range c.scope().topics(c.messageTopics()) {
		if holdsCopies(name) {
			copies = append(copies, name)
		} else {
			originals = append(originals, name)
		}
	}
	if len(originals) > maxSearchedTopics {
		return nil, invalidf("there are %d topics, and a search covers at most %d; name the topic", len(originals), maxSearchedTopics)
	}
	found, err := c.searchTopics(word, originals...)
	if err == nil && len(found) == 0 && len(copies) <= maxSearchedTopics {
		return c.searchTopics(word, copies...) // they outlive their original
	}
	return found, err
}

func holdsCopies(topic string) bool {
	return isRetryTopic(topic) || strings.HasPrefix(topic, transport.DeadLetterPrefix)
}

// searchByPosition takes id for an offset id. That of a retry or a dead letter
// leads to the original.
func (c *call) searchByPosition(id string) ([]match, error) {
	r, err := c.recordNamed(id)
	if err != nil {
		return nil, unlessGone(err)
	}
	topic := cmp.Or(r.Properties.Get(record.PropertyRealTopic), r.Topic)
	if origin := r.Properties.Get(record.PropertyRetryTopic); holdsCopies(topic) && origin != "" {
		if found, err := c.searchTopics(r.Properties.Get(record.PropertyUniqueKey), origin); err != nil || len(found) > 0 {
			return narrow(found, r.Properties.Get(record.PropertyOriginID)), err
		}
	}
	found, err := c.searchTopics(r.Properties.Get(record.PropertyUniqueKey), topic)
	return narrow(found, r.ID()), err
}

// narrow picks the one message with an offset id from some that share a unique
// key, as a stock producer's resends do. If none has it, it keeps them all.
func narrow(found []match, offsetID string) []match {
	if i := slices.IndexFunc(found, func(s match) bool { return s.ParkedID == offsetID || s.Record.ID() == offsetID }); i >= 0 {
		return found[i : i+1]
	}
	return found
}

// recordNamed returns the record that has an offset id, or [command.ErrNotFound].
// Unique keys look like offset ids, so any text may be tried.
func (l *leader) recordNamed(id string) (record.Record, error) {
	_, position, err := record.ParseMessageID(id)
	if err != nil || position < 0 {
		return record.Record{}, command.ErrNotFound
	}
	raw, err := l.state.View().RecordAt(position)
	if err != nil {
		return record.Record{}, err
	}
	r, _, err := record.Decode(raw)
	if err == nil && !strings.EqualFold(r.ID(), id) {
		err = command.ErrNotFound
	}
	return r, err
}

func (c *call) searchTopics(word string, topics ...string) (found []match, _ error) {
	for _, topic := range c.scope().topics(topics) {
		traces, err := c.state.View().Traces(topic, word, maxLives)
		if err := cmp.Or(unlessGone(err), c.session.ctx.Err()); err != nil {
			return nil, err
		}
		for _, t := range traces {
			found = append(found, match{t, topic})
		}
		slices.SortFunc(found, func(a, b match) int { return cmp.Compare(b.ID, a.ID) })
		found = found[:min(len(found), maxLives)]
	}
	return found, nil
}

func keysOf(r *record.Record) []string { return slices.Collect(r.Properties.Keys()) }

// timeOf converts a Unix time in milliseconds, for which 0 means none.
func timeOf(millis int64) time.Time {
	if millis <= 0 || millis > lastJSONMillis {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// lastJSONMillis is in the year 9998. A sender can claim any time of birth, and
// JSON has no form for a year of five digits.
const lastJSONMillis = 253_370_000_000_000

func (c *call) lifeOf(s match) (transport.Life, error) {
	r := &s.Record
	life := transport.Life{
		ID: r.Properties.Get(record.PropertyUniqueKey), OffsetID: s.ParkedID, Topic: s.topic,
		Tag: r.Properties.Get(record.PropertyTags), Keys: keysOf(r),
		State: s.State, Born: timeOf(r.BornMillis), Accepted: s.Accepted, Due: s.Due.Truncate(time.Millisecond),
		Queue: -1, Offset: -1, Groups: []transport.GroupLife{},
	}
	lateAt := func(t time.Time) int64 {
		// A message that was sent with a time in the past could not have come then.
		return max(min(t.Sub(life.Due), t.Sub(life.Accepted)).Milliseconds(), 0)
	}
	switch s.State {
	case transport.StatePending:
		life.LateMillis = lateAt(c.cluster.Now())
		life.Hold = c.holdOn(s.topic, life.LateMillis > 0)
	case transport.StateCancelled:
		life.Cancelled = s.Ended
	case transport.StateDelivered:
		life.OffsetID, life.Delivered, life.Queue, life.Offset = r.ID(), s.Ended, int(r.QueueID), r.QueueOffset
		if !life.Due.IsZero() {
			life.LateMillis = lateAt(s.Ended)
		}
		groups, err := c.state.View().TopicGroups(s.topic)
		for _, group := range c.scope().groups(groups) {
			in, err := c.lifeInGroup(group, &s.Trace)
			if err == nil {
				life.Groups = append(life.Groups, in)
			} else if !isGone(err) {
				return life, err
			}
		}
		return life, unlessGone(err)
	}
	return life, nil
}
