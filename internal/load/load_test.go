package load

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// memoryBroker keeps one topic in memory, and has the fault that a test plants.
type memoryBroker struct {
	// keep turns the nth body into those that are stored, and the answer.
	keep   func(n int, body []byte) ([][]byte, error)
	silent bool // it answers no send

	mu      sync.Mutex
	sent    int
	visible [][]byte
	deleted bool
}

func (b *memoryBroker) Open(context.Context, string, int) (Topics, error) { return b, nil }

func (b *memoryBroker) Send(p *Request) {
	var err error
	for _, body := range p.Bodies {
		kept := [][]byte{slices.Clone(body)}
		b.sent++
		if b.keep != nil {
			kept, err = b.keep(b.sent, kept[0])
		}
		release := func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.visible = append(b.visible, kept...)
		}
		if p.Due.IsZero() {
			release()
		} else {
			time.AfterFunc(time.Until(p.Due), release)
		}
	}
	if !b.silent {
		p.Done(err)
	}
}

func (b *memoryBroker) bodies() [][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.visible
}

func (b *memoryBroker) Visible(context.Context) (int64, error) { return int64(len(b.bodies())), nil }

func (b *memoryBroker) Consume(ctx context.Context, receive func([]byte)) error {
	for next, tick := 0, time.Tick(time.Millisecond); ctx.Err() == nil; <-tick {
		for bodies := b.bodies(); next < len(bodies); next++ {
			receive(bodies[next])
		}
	}
	return ctx.Err()
}

func (b *memoryBroker) Delete(context.Context) error {
	b.deleted = true
	return nil
}

func (b *memoryBroker) Close() {}

const testMessages = 50

func countedPlan() Plan {
	plan := DefaultPlan()
	plan.Duration, plan.Messages, plan.Rate = time.Minute, testMessages, 1000
	return plan
}

// at plants a fault in the nth message alone.
func at(n int, fault func(body []byte) ([][]byte, error)) func(int, []byte) ([][]byte, error) {
	return func(i int, body []byte) ([][]byte, error) {
		if i == n {
			return fault(body)
		}
		return [][]byte{body}, nil
	}
}

func TestTheCheckFindsEachFault(t *testing.T) {
	for name, test := range map[string]struct {
		keep func(int, []byte) ([][]byte, error)
		want Tally
	}{
		"none": {nil, Tally{Acknowledged: testMessages}},
		"a lost message": {
			at(7, func([]byte) ([][]byte, error) { return nil, nil }),
			Tally{Acknowledged: testMessages, Missing: 1},
		},
		"copies after the last message": {
			at(testMessages, func(body []byte) ([][]byte, error) { return [][]byte{body, body, body}, nil }),
			Tally{Acknowledged: testMessages, Duplicates: 2},
		},
		"a changed byte": {
			at(7, func(body []byte) ([][]byte, error) { body[len(body)-1]++; return [][]byte{body}, nil }),
			Tally{Acknowledged: testMessages, Missing: 1, Damaged: 1},
		},
		"a refused send": {
			at(7, func([]byte) ([][]byte, error) { return nil, errors.New("busy") }),
			Tally{Acknowledged: testMessages - 1, Failed: 1, FirstFailure: "busy"},
		},
		"a failed send that was stored after all": {
			at(7, func(body []byte) ([][]byte, error) { return [][]byte{body}, errors.New("unknown") }),
			Tally{Acknowledged: testMessages - 1, Failed: 1, FirstFailure: "unknown"},
		},
	} {
		for _, w := range []Workload{Send, Latency} {
			t.Run(name+"/"+string(w), func(t *testing.T) {
				t.Parallel()
				broker, plan := &memoryBroker{keep: test.keep}, countedPlan()
				if test.want.Missing > 0 {
					plan.WaitLimit = 500 * time.Millisecond
				}
				result, err := (&Runner{Broker: broker, Plan: plan}).Run(t.Context(), w)
				assert.Equal(t, test.want, result.Tally)
				assert.True(t, broker.deleted)
				if test.want.Missing > 0 {
					assert.ErrorIs(t, err, ErrLost)
				} else {
					assert.NoError(t, err)
				}
			})
		}
	}
}

func TestLatenessCountsFromTheDueTime(t *testing.T) {
	var l ledger
	body := make([]byte, stampBytes)
	for _, received := range []time.Duration{900 * time.Millisecond, 1007 * time.Millisecond, 1020 * time.Millisecond} {
		stamp(body, l.issue(1), time.Second)
		l.receive(body, received, true)
	}
	_, lateness := l.percentiles()
	assert.Equal(t, Percentiles{P50: 7, P99: 20, P999: 20, Max: 20, WorstBySecond: []float64{0, 20}}, lateness)
	assert.EqualValues(t, 1, l.totals().Early)
}

func TestAStallIsChargedToEverySendThatItHoldsUp(t *testing.T) {
	const stall = 300 * time.Millisecond
	broker := &memoryBroker{keep: at(1, func(body []byte) ([][]byte, error) {
		time.Sleep(stall)
		return [][]byte{body}, nil
	})}
	result, err := (&Runner{Broker: broker, Plan: countedPlan()}).Run(t.Context(), Latency)
	require.NoError(t, err)
	// All were appointed within the first 50 ms. A closed loop would see one slow send.
	assert.GreaterOrEqual(t, result.Latency.P50, millis(stall)-testMessages)
}

func TestAFrozenBrokerIsTimedFromWhenAllIsDue(t *testing.T) {
	plan := countedPlan()
	plan.Duration = 100 * time.Millisecond
	var thaw time.Time
	plan.Freeze = func(until time.Time) error {
		thaw = until
		return nil
	}
	broker := new(memoryBroker)
	var lastSent time.Time
	broker.keep = func(_ int, body []byte) ([][]byte, error) {
		lastSent = time.Now()
		return [][]byte{body}, nil
	}
	result, err := (&Runner{Broker: broker, Plan: plan}).Run(t.Context(), Levels)
	require.NoError(t, err)
	assert.False(t, thaw.Before(lastSent.Add(stockLevels[0])))
	assert.Positive(t, result.DrainRate)
}

func TestABrokerThatTakesNothingEndsTheRun(t *testing.T) {
	refuse := func(int, []byte) ([][]byte, error) { return nil, errors.New("the disk is full") }
	plan := countedPlan()
	plan.Messages, plan.WaitLimit = 0, 100*time.Millisecond

	_, err := (&Runner{Broker: &memoryBroker{keep: refuse}, Plan: plan}).Run(t.Context(), Send)
	assert.ErrorContains(t, err, "the disk is full")
	_, err = (&Runner{Broker: &memoryBroker{silent: true}, Plan: plan}).Run(t.Context(), Send)
	assert.ErrorContains(t, err, "answered no send")
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var s samples
	for i := 1000; i > 0; i-- {
		s.add(time.Duration(i)*2*time.Millisecond, time.Duration(i)*time.Millisecond)
	}
	assert.Equal(t, Percentiles{P50: 500, P99: 990, P999: 999, Max: 1000, WorstBySecond: []float64{499, 999, 1000}}, s.percentiles())
}
