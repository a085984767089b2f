package fsm

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// A message that is removed while a group waits for it leaves a drop record in the
// commit log. That is found by the message's ids and keys, until it is swept.

// dropTopic marks a drop record. No topic can have this name.
const dropTopic = "rmq_sys.dropped"

// DropReason is why a message was removed that a group was waiting for.
type DropReason int

// The reasons, each of which an operator has asked for.
const (
	DroppedByMaxAge   DropReason = 1 + iota // its topic has a maximum age
	DroppedByForce                          // cleanFileForciblyEnable
	DeletedByOperator                       // it was a dead letter
)

func (r DropReason) String() string {
	switch r {
	case DroppedByMaxAge:
		return "it passed the maximum age of its topic"
	case DroppedByForce:
		return "a disk was fuller than diskSpaceCleanForciblyRatio"
	}
	return "an operator deleted its dead letter"
}

// Drop says how a message was lost to some groups.
type Drop struct {
	Reason DropReason
	Groups []string
}

// DropCount is how many messages of a topic one command has dropped for a group.
type DropCount struct {
	Group, Topic string
	Reason       DropReason
	Messages     int
}

// dropBody is the body of a drop record: what its other fields cannot say of the message.
type dropBody struct {
	Drop
	topic       topicID
	position    int64
	host        netip.AddrPort
	storeMillis int64

	// If it was delayed.
	parkedID string
	origin   int64
	due      int64
}

func (d *dropBody) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &d.Reason)
		codec.TextsField(f, 2, &d.Groups)
		codec.IntField(f, 3, &d.topic)
		codec.IntField(f, 4, &d.position)
		codec.PositionalField(f, 5, func(c *codec.Codec) { codec.Host(c, &d.host) })
		codec.IntField(f, 6, &d.storeMillis)
		codec.TextField(f, 7, &d.parkedID)
		codec.IntField(f, 8, &d.origin)
		codec.IntField(f, 9, &d.due)
	})
}

// keys returns the index keys that lead to the drop record r.
func (d *dropBody) keys(r *record.Record) (keys []key) {
	ids := []string{r.Properties.Get(record.PropertyUniqueKey), record.MessageID(d.host, d.position), d.parkedID}
	for _, word := range slices.AppendSeq(ids, r.Properties.Keys()) {
		if word != "" {
			keys = append(keys, wordKey(spaceDropped, d.topic, word).add(r.Position))
		}
	}
	return keys
}

// droppedProperties are those that tell a message, and its retries, from others.
var droppedProperties = []string{
	record.PropertyUniqueKey, record.PropertyKeys, record.PropertyTags,
	record.PropertyRetryTopic, record.PropertyOriginID, record.PropertyResent,
}

func (m *remover) recordDrop(t *topic, decision removal, r *record.Record) {
	body := dropBody{Drop: Drop{decision.reason, decision.waiting}, topic: t.id, position: r.Position, host: r.StoreHost, storeMillis: r.StoreMillis}
	if d, found := m.delayed(r.Origin); found && d.at.Position == r.Position {
		body.parkedID, body.origin, body.due = record.MessageID(d.host, d.id), d.id, d.due
	}
	drop := record.Record{
		Topic: dropTopic, QueueID: r.QueueID, QueueOffset: r.QueueOffset, BornMillis: r.BornMillis, ReconsumeTimes: r.ReconsumeTimes,
		Body: codec.Append(nil, body.code),
	}
	for _, name := range droppedProperties {
		drop.Properties = drop.Properties.With(name, r.Properties.Get(name))
	}
	at := m.appendNew(&drop)
	for _, k := range body.keys(&drop) {
		m.put(k, locationValue(&at))
	}
	if decision.reason != DeletedByOperator {
		for _, group := range decision.waiting {
			m.countDrop(DropCount{Group: group, Topic: t.Name, Reason: decision.reason})
		}
	}
}

func (m *remover) countDrop(of DropCount) {
	i, counted := m.dropCounts[of]
	if !counted {
		i = len(m.result.Drops)
		m.dropCounts[of], m.result.Drops = i, append(m.result.Drops, of)
	}
	m.result.Drops[i].Messages++
}

func (b *batch) addDropped(count DropCount) {
	var total int64
	k := groupKey(spaceDropCount, count.Group)
	b.get(k, number(&total))
	total += int64(count.Messages)
	b.put(k, number(&total))
}

func (b *batch) forgetDrop(r *record.Record) {
	var body dropBody
	if b.ok(codec.Decode(r.Body, body.code)) {
		for _, k := range body.keys(r) {
			b.delete(k)
		}
	}
}

// Dropped returns how many messages were ever dropped while a group waited for them.
func (v *View) Dropped(group string) (count int64, err error) {
	err = v.withFiles(func(st *readState) error {
		_, err := get(st.index, groupKey(spaceDropCount, group), number(&count))
		return err
	})
	return count, err
}

// droppedTraces finds the last messages of a topic that had a word, and were dropped.
func (in topicReader) droppedTraces(word string, limit int) (traces []Trace, err error) {
	newest := prefixed(wordKey(spaceDropped, in.topic.id, word))
	newest.backward = true
	err = scan(in.index, newest, func(_ key, value []byte) (bool, error) {
		var at location
		if err := codec.Decode(value, locationValue(&at)); err != nil {
			return false, err
		}
		r, err := in.readRecord(at)
		if err != nil {
			return false, err
		}
		t, err := droppedTrace(in.topic.Name, r)
		traces = append(traces, t)
		return len(traces) < limit, err
	})
	return traces, err
}

func droppedTrace(topic string, r record.Record) (Trace, error) {
	var d dropBody
	err := codec.Decode(r.Body, d.code)
	r.Topic, r.Position, r.StoreHost, r.StoreMillis, r.Body = topic, d.position, d.host, d.storeMillis, nil
	t := Trace{ID: d.position, State: transport.StateDelivered, Ended: time.UnixMilli(d.storeMillis), Record: r, Drop: &d.Drop}
	if d.parkedID == "" {
		t.Accepted = t.Ended
	} else {
		t.ID, t.ParkedID, t.Due = d.origin, d.parkedID, fromNanos(d.due)
	}
	return t, err
}
