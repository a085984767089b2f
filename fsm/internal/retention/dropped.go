package retention

import (
	"net/netip"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// A message that is removed while a group waits for it leaves a drop record in the
// commit log. That is found by the message's ids and keys, until it is swept.

// dropTopic marks a drop record. No topic can have this name.
const dropTopic = "rmq_sys.dropped"

// DropBody is the body of a drop record: what its other fields cannot say of the message.
type DropBody struct {
	command.Drop
	topic       store.TopicID
	Position    int64
	Host        netip.AddrPort
	StoreMillis int64

	// If it was delayed.
	ParkedID string
	Origin   int64
	Due      int64
}

func (d *DropBody) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &d.Reason)
		codec.TextsField(f, 2, &d.Groups)
		codec.IntField(f, 3, &d.topic)
		codec.IntField(f, 4, &d.Position)
		codec.PositionalField(f, 5, func(c *codec.Codec) { codec.Host(c, &d.Host) })
		codec.IntField(f, 6, &d.StoreMillis)
		codec.TextField(f, 7, &d.ParkedID)
		codec.IntField(f, 8, &d.Origin)
		codec.IntField(f, 9, &d.Due)
	})
}

// keys returns the index keys that lead to the drop record r.
func (d *DropBody) keys(r *record.Record) (keys []store.Key) {
	ids := []string{r.Properties.Get(record.PropertyUniqueKey), record.MessageID(d.Host, d.Position), d.ParkedID}
	for _, word := range slices.AppendSeq(ids, r.Properties.Keys()) {
		if word != "" {
			keys = append(keys, store.WordKey(store.SpaceDropped, d.topic, word).Add(r.Position))
		}
	}
	return keys
}

// droppedProperties are those that tell a message, and its retries, from others.
var droppedProperties = []string{
	record.PropertyUniqueKey, record.PropertyKeys, record.PropertyTags,
	record.PropertyRetryTopic, record.PropertyOriginID, record.PropertyResent,
}

func (m *remover) recordDrop(t *store.Topic, decision Removal, r *record.Record) {
	body := DropBody{
		Drop:  command.Drop{Reason: decision.reason, Groups: decision.waiting},
		topic: t.ID, Position: r.Position, Host: r.StoreHost, StoreMillis: r.StoreMillis,
	}
	if d, found := m.Delayed(r.Origin); found && d.At.Position == r.Position {
		body.ParkedID, body.Origin, body.Due = record.MessageID(d.Host, d.ID), d.ID, d.Due
	}
	drop := record.Record{
		Topic: dropTopic, QueueID: r.QueueID, QueueOffset: r.QueueOffset, BornMillis: r.BornMillis, ReconsumeTimes: r.ReconsumeTimes,
		Body: codec.Append(nil, body.Code),
	}
	for _, name := range droppedProperties {
		drop.Properties = drop.Properties.With(name, r.Properties.Get(name))
	}
	at := m.AppendNew(&drop)
	for _, k := range body.keys(&drop) {
		m.Put(k, store.LocationValue(&at))
	}
	if decision.reason != command.DeletedByOperator {
		for _, group := range decision.waiting {
			m.countDrop(command.DropCount{Group: group, Topic: t.Name, Reason: decision.reason})
		}
	}
}

func (m *remover) countDrop(of command.DropCount) {
	i, counted := m.dropCounts[of]
	if !counted {
		i = len(m.result.Drops)
		m.dropCounts[of], m.result.Drops = i, append(m.result.Drops, of)
	}
	m.result.Drops[i].Messages++
}

func addDropped(b *messages.Batch, count command.DropCount) {
	var total int64
	k := store.GroupKey(store.SpaceDropCount, count.Group)
	b.Get(k, codec.IntValue(&total))
	total += int64(count.Messages)
	b.Put(k, codec.IntValue(&total))
}

func forgetDrop(b *messages.Batch, r *record.Record) {
	var body DropBody
	if b.OK(codec.Decode(r.Body, body.Code)) {
		for _, k := range body.keys(r) {
			b.Delete(k)
		}
	}
}

// DroppedCount returns how many messages were ever dropped while a group waited for them.
func DroppedCount(s *store.ReadState, group string) (count int64, err error) {
	_, err = store.Get(s.Index, store.GroupKey(store.SpaceDropCount, group), codec.IntValue(&count))
	return count, err
}
