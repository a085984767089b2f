package release

import (
	"context"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// writer makes requests, and notes in a topic what each was promised.
type writer struct{ caller }

func (w writer) createTopic(name string) *topic {
	require.NoError(w.t, w.client.CreateTopic(w.ctx, name, fixtureQueues))
	return &topic{Name: name, Group: "readers-" + name, Offsets: make([]int64, fixtureQueues)}
}

func (w writer) send(to *topic, key string, repeats int, delay ...client.SendOption) *message {
	m := &message{Key: key, Repeats: repeats, State: transport.StatePending}
	receipt, err := w.client.Send(w.ctx, to.Name, m.body(),
		append(delay, client.Keys(key), client.Tag(m.tag()), client.Property(labelProperty, m.label()))...)
	require.NoError(w.t, err)
	m.ID, m.OffsetID, m.Due, m.Queue = receipt.ID, receipt.OffsetID, receipt.Due, receipt.Queue
	if len(delay) == 0 {
		to.enter(m)
		require.Equal(w.t, receipt.Offset, m.Offset)
	}
	to.Messages = append(to.Messages, m)
	return m
}

// enter notes that m is now the last in its queue.
func (to *topic) enter(m *message) {
	m.State, m.Fate, m.Offset = transport.StateDelivered, transport.FateConsumed, to.end(m.Queue)
}

func (w writer) awaitDelivery(to *topic, m *message) {
	require.NoError(w.t, rig.Until(w.ctx, func(ctx context.Context) error {
		p, err := w.client.LookupPending(ctx, to.Name, m.ID)
		if err == nil && p.State != transport.StateDelivered {
			err = fmt.Errorf("%s is %s", m.Key, p.State)
		}
		return err
	}))
	to.enter(m)
}

func (w writer) move(to *topic, m *message, after time.Duration) {
	moved, err := w.client.Move(w.ctx, to.Name, client.ByID(m.ID), client.After(after))
	require.NoError(w.t, err)
	m.Due = moved.Due
}

func (w writer) cancel(to *topic, m *message) {
	_, err := w.client.Cancel(w.ctx, to.Name, client.ByID(m.ID))
	require.NoError(w.t, err)
	m.State = transport.StateCancelled
}

// fail does what a consumer does whose handler has failed on m.
func (w writer) fail(to *topic, m *message, level int32, fate transport.Fate) {
	w.call(remoting.NewRequest(remoting.RequestSendBack,
		&remoting.SendBackHeader{Group: to.Group, Position: positionOf(w.t, m), DelayLevel: level}, nil))
	m.Fate, m.Failures = fate, 1
}

func (w writer) commitAll(to *topic) {
	for queue := range to.Offsets {
		to.Offsets[queue] = to.end(queue)
		w.call(remoting.NewRequest(remoting.RequestCommitOffset, &remoting.CommitOffsetHeader{
			QueueHeader: remoting.QueueHeader{Topic: to.Name, QueueID: int32(queue)}, Group: to.Group, Offset: to.Offsets[queue],
		}, nil))
	}
}

// sendHalf opens a transaction. It stays open, since only a check that reaches a producer counts.
func (w writer) sendHalf(to *topic, key string) {
	m := &message{Key: key, Repeats: 1, ID: "HALF-" + to.Name, State: transport.StateUndecided}
	properties := record.Properties("").
		With(record.PropertyUniqueKey, m.ID).With(record.PropertyKeys, key).
		With(record.PropertyTags, m.tag()).With(labelProperty, m.label()).
		With(record.PropertyTransaction, "true").With(record.PropertyProducerGroup, producerGroup)
	var reply remoting.SendReply
	require.NoError(w.t, w.call(remoting.NewRequest(remoting.RequestSend, &remoting.SendHeader{
		ProducerGroup: producerGroup, Topic: to.Name, Template: transport.TemplateTopic, TemplateQueues: fixtureQueues,
		SysFlag: record.FlagPrepared, BornMillis: time.Now().UnixMilli(), Properties: properties,
	}, m.body())).Decode(&reply))
	m.OffsetID = reply.MessageIDs
	to.Messages = append(to.Messages, m)
}

// trim has retention remove all that is older than a time, and no more. That must
// be all of a topic's records. It leaves only the pending messages.
func (w writer) trim(to *topic, before time.Time) {
	age := max(time.Since(before).Round(time.Second), time.Second)
	require.NoError(w.t, w.client.SetConfig(w.ctx, client.Setting{Name: "fileReservedTime", Value: fmt.Sprintf("%.0fs", age.Seconds())}))
	require.NoError(w.t, w.client.SetMaxAge(w.ctx, to.Name, age))
	require.NoError(w.t, rig.Until(w.ctx, func(ctx context.Context) error {
		report, err := w.client.Topic(ctx, to.Name)
		if err == nil && report.Messages > 0 {
			err = fmt.Errorf("%s still has %d messages", to.Name, report.Messages)
		}
		return err
	}))
	require.NoError(w.t, w.client.SetConfig(w.ctx, fixtureSettings...))
	require.NoError(w.t, w.client.SetMaxAge(w.ctx, to.Name, 0))
	for _, m := range to.Messages {
		m.Trimmed = m.State == transport.StateDelivered
	}
	for queue := range to.Offsets {
		to.Offsets[queue] = to.start(queue)
	}
}
