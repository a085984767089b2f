package release

import (
	"context"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (c caller) findUsers(want []transport.User) {
	var listed []transport.User
	for _, user := range want {
		_, err := connect(c.t, c.cluster, credentialsOf(user)).Status(c.ctx)
		assert.NoError(c.t, err, user.Name)
		_, err = connect(c.t, c.cluster, remoting.Credentials{User: user.Name, Secret: "a wrong one"}).Status(c.ctx)
		assert.ErrorIs(c.t, err, client.ErrDenied, user.Name)
		listed = append(listed, transport.User{Name: user.Name, Rights: user.Rights})
	}
	users, err := c.client.Users(c.ctx)
	require.NoError(c.t, err)
	assert.Equal(c.t, map[string][]transport.User{"broker-a": listed}, users)
}

// findDeleted also makes a topic of the same name, which must inherit nothing.
func (c caller) findDeleted(deleted topic) {
	_, err := c.client.Topic(c.ctx, deleted.Name)
	require.ErrorIs(c.t, err, client.ErrNotFound, deleted.Name)

	require.NoError(c.t, c.client.CreateTopic(c.ctx, deleted.Name, len(deleted.Offsets)))
	for _, m := range deleted.Messages {
		lives, err := c.client.Life(c.ctx, deleted.Name, m.Key)
		require.NoError(c.t, err, m.Key)
		assert.Empty(c.t, lives, m.Key)
	}
	empty := reader{c, topic{Name: deleted.Name, Offsets: deleted.Offsets}}
	empty.findTimers()
	empty.findQueues()
}

// reader checks one topic of a fixture.
type reader struct {
	caller
	topic
}

// findAll changes nothing, so it can be repeated on each replica.
func (r reader) findAll() {
	for _, m := range r.Messages {
		r.findMessage(m)
	}
	r.findTimers()
	r.findQueues()
	r.findOffsets()
	r.findDeadLetters()
}

func (r reader) findMessage(m *message) {
	lives, err := r.client.Life(r.ctx, r.Name, m.Key)
	require.NoError(r.t, err, m.Key)
	if m.Trimmed {
		assert.Empty(r.t, lives, m.Key)
		_, err = r.client.Lookup(r.ctx, r.Name, m.OffsetID)
		assert.ErrorIs(r.t, err, client.ErrNotFound, m.Key)
		return
	}
	require.Len(r.t, lives, 1, m.Key)
	life := lives[0]
	assert.Equal(r.t, m.ID, life.ID, m.Key)
	assert.Equal(r.t, m.State, life.State, "%s, due %s", m.Key, m.Due)
	if m.State == transport.StateCancelled {
		return
	}
	if !m.Due.IsZero() {
		assert.WithinDuration(r.t, m.Due, life.Due, 0, m.Key)
	}
	found, err := r.client.Lookup(r.ctx, r.Name, life.OffsetID)
	require.NoError(r.t, err, m.Key)
	assert.Equal(r.t, m.body(), found.Body, m.Key)
	assert.Equal(r.t, m.tag(), found.Tag)
	assert.Equal(r.t, m.label(), found.Properties[labelProperty])
	assert.Equal(r.t, m.Queue, found.Queue, m.Key)
	if m.State == transport.StateDelivered {
		assert.Equal(r.t, m.Offset, found.Offset, m.Key)
		require.Len(r.t, life.Groups, 1, m.Key)
		assert.Equal(r.t, m.Fate, life.Groups[0].Fate, m.Key)
		assert.Equal(r.t, m.Failures, life.Groups[0].Failures, m.Key)
	}
}

// findTimers checks that just the pending messages wait, each at its level, in order of due time.
func (r reader) findTimers() {
	type timer struct {
		id    string
		level int
	}
	var want, got []timer
	for _, m := range slices.SortedFunc(slices.Values(r.Messages), func(a, b *message) int { return a.Due.Compare(b.Due) }) {
		if m.State == transport.StatePending || m.State == transport.StateUndecided {
			want = append(want, timer{m.ID, m.Level})
		}
	}
	report, err := r.client.Topic(r.ctx, r.Name)
	require.NoError(r.t, err)
	assert.EqualValues(r.t, len(want), report.Pending, r.Name)
	for p, err := range r.client.ListPending(r.ctx, r.Name, client.PendingQuery{}) {
		require.NoError(r.t, err)
		got = append(got, timer{p.ID, p.Level})
	}
	assert.Equal(r.t, want, got)
}

func (r reader) findQueues() {
	report, err := r.client.Topic(r.ctx, r.Name)
	require.NoError(r.t, err)
	require.Len(r.t, report.Queues, len(r.Offsets))
	for _, queue := range report.Queues {
		assert.Equal(r.t, r.start(queue.ID), queue.Min, "queue %d", queue.ID)
		assert.Equal(r.t, r.end(queue.ID), queue.Max, "queue %d", queue.ID)
	}
}

func (r reader) findOffsets() {
	group, err := r.client.Group(r.ctx, r.Group)
	require.NoError(r.t, err)
	i := slices.IndexFunc(group.Topics, func(lag transport.TopicLag) bool { return lag.Topic == r.Name })
	require.GreaterOrEqual(r.t, i, 0, "%+v", group)
	var offsets []int64
	for _, queue := range group.Topics[i].Queues {
		offsets = append(offsets, queue.Offset)
	}
	assert.Equal(r.t, r.Offsets, offsets)
}

func (r reader) findDeadLetters() {
	var want, got []string
	for _, m := range r.Messages {
		if m.Fate == transport.FateDead && !m.Trimmed {
			want = append(want, m.ID)
		}
	}
	page, err := r.client.DeadLetters(r.ctx, r.Group, "", 0)
	require.NoError(r.t, err)
	for _, letter := range page.Letters {
		got = append(got, letter.ID)
	}
	assert.ElementsMatch(r.t, want, got)
}

// consumeTheRest releases all that waits, in whichever way. The group must then
// get that, and nothing that it has consumed or that was cancelled or trimmed.
func (r reader) consumeTheRest() {
	var want, got []string
	for _, m := range r.Messages {
		if m.State != transport.StateCancelled && m.Fate != transport.FateConsumed && !m.Trimmed {
			require.NoError(r.t, r.release(m), m.Key)
			want = append(want, string(m.body()))
		}
	}
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	var mu sync.Mutex // guards got
	require.NoError(r.t, r.client.Consume(ctx, r.Name, r.Group, func(_ context.Context, m *client.Message) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, string(m.Body))
		if len(got) == len(want) {
			stop()
		}
		return nil
	}))
	assert.ElementsMatch(r.t, want, got)
}

func (r reader) release(m *message) (err error) {
	switch {
	case m.State == transport.StatePending:
		_, err = r.client.Move(r.ctx, r.Name, client.ByID(m.OffsetID), client.After(0))
	case m.State == transport.StateUndecided:
		r.call(remoting.NewRequest(remoting.RequestEndTransaction, &remoting.EndTransactionHeader{
			ProducerGroup: producerGroup, Position: positionOf(r.t, m), Decision: record.FlagCommitted,
		}, nil))
	case m.Fate == transport.FateRetrying:
		_, err = r.client.Move(r.ctx, transport.RetryPrefix+r.Group, client.ByID(m.ID), client.After(0))
	case m.Fate == transport.FateDead:
		_, err = r.client.Resend(r.ctx, r.Group, m.ID)
	}
	return err
}
