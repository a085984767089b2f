package fsm

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func keyed(key string, delay time.Duration) command.Message {
	m := with(record.PropertyKeys, key, "x")
	m.Delay.After = delay
	return m
}

// story is a trace with its times counted from the epoch, or unknown.
type story struct {
	state                transport.State
	accepted, due, ended time.Duration
}

const unknown = time.Duration(-1)

func (r *replica) stories(word string, limit int) (stories []story) {
	since := func(t time.Time) time.Duration {
		if t.IsZero() {
			return unknown
		}
		return t.Sub(epoch)
	}
	traces, err := r.View().Traces(orders.Topic, word, limit)
	require.NoError(r.t, err)
	for _, t := range traces {
		stories = append(stories, story{t.State, since(t.Accepted), since(t.Due), since(t.Ended)})
	}
	return stories
}

func TestTracesTellEachMessageOnceAndClaimNoTimeThatRetentionHasTaken(t *testing.T) {
	const s, delivered, cancelled, pending = time.Second, transport.StateDelivered, transport.StateCancelled, transport.StatePending
	r, all := openReplica(t), command.Quota{Messages: 100, Bytes: 1 << 20}
	id := func(receipt command.Receipt) string { return record.MessageID(receipt.Host, receipt.Positions[0]) }
	// The first is at position 0, which is also the Origin of what was never parked.
	first := id(r.send(1*s, keyed("k", 4*s)))
	r.send(2*s, keyed("k", time.Hour))
	r.send(3*s, keyed("k", 0))
	doomed := id(r.send(4*s, keyed("k", time.Hour)))
	require.Equal(t, 1, r.do(7*s, &command.Fire{Topic: orders.Topic, Quota: all}).Count)
	require.Equal(t, 1, r.do(8*s, &command.Amend{Topic: orders.Topic, Selector: command.Selector{ID: doomed}, Cancel: true}).AmendResult.Changed)

	want := []story{{cancelled, 4 * s, time.Hour + 4*s, 8 * s}, {delivered, 3 * s, unknown, 3 * s}, {pending, 2 * s, time.Hour + 2*s, unknown}, {delivered, 1 * s, 5 * s, 7 * s}}
	assert.Equal(t, want, r.stories("k", 10))
	assert.Equal(t, []story{want[0], want[3]}, r.stories("k", 2), "a release counts as new")
	assert.Equal(t, want[3:], r.stories(first, 10))
	assert.Empty(t, r.stories("other", 10))

	require.NoError(t, r.do(9*s, &command.Configure{Settings: []command.Setting{{Name: "fileReservedTime", Value: "3s"}}}).Err)
	require.NoError(t, r.do(9*s, &command.Sweep{Scope: command.Scope{Until: math.MaxInt64}, Quota: all}).Err)
	require.NoError(t, r.do(9*s, &command.Compact{From: 0, Until: math.MaxInt64, Quota: all}).Err)
	assert.Equal(t, []story{{cancelled, unknown, time.Hour + 4*s, 8 * s}, {pending, unknown, time.Hour + 2*s, unknown}, {delivered, unknown, 5 * s, 7 * s}},
		r.stories("k", 10))
}
