package core

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// countOut counts the records of a pull's reply. Each begins with its size.
func (l *leader) countOut(to GroupTopic, records []byte) {
	count, bytes := 0, len(records)
	for ; len(records) > 0; count++ {
		records = records[binary.BigEndian.Uint32(records):]
	}
	if count > 0 {
		l.uncountedOut.Add(int64(count))
		l.meter.Pulled(count)
		l.flows.add(FlowKey{FlowOut, to}, count, bytes)
	}
}

// countTraffic puts the messages that have gone out into the log, and begins a
// new day when this node's zone has. An idle cluster writes one entry a day.
func (l *leader) countTraffic() error {
	count := &command.CountTraffic{Day: command.DayOf(l.cluster.Now().Local()), Out: l.uncountedOut.Swap(0)}
	if count.Out == 0 && count.Day == l.countedDay {
		return nil
	}
	l.countedDay = count.Day
	_, err := l.log.Apply(count)
	return err
}

const (
	longestSpan = 10 * time.Minute
	groupSpan   = time.Minute
)

// rates holds what mqadmin shows as messages a second. A group's comes from its
// committed offsets, so that no pull has to be counted by group.
type rates struct {
	mu      sync.Mutex
	in, out metrics.Rate
	groups  map[string]metrics.Rate // of those that have members
}

func (r *rates) ofGroup(name string) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.groups[name].PerSecond(groupSpan)
}

// forget is for a group whose offsets have jumped.
func (r *rates) forget(group string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.groups, group)
}

// inAndOut returns the messages a second, over up to ten minutes.
func (r *rates) inAndOut(span time.Duration) (in, out float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.in.PerSecond(span), r.out.PerSecond(span)
}

// sampleRates takes a sample for the messages in and out, and for each running group.
func (l *leader) sampleRates() error {
	traffic, err := l.state.View().Traffic()
	if err != nil {
		return err
	}
	now, consumed := time.Now(), make(map[string]int64)
	for _, group := range l.state.View().Groups() {
		lags, err := l.state.View().GroupLags(group)
		if err != nil {
			return err
		}
		for _, lag := range lags {
			consumed[group] += lag.Max - lag.Messages()
		}
	}

	r := &l.rates
	r.mu.Lock()
	defer r.mu.Unlock()
	r.in, r.out = r.in.With(now, traffic.In.Now, longestSpan), r.out.With(now, traffic.Out.Now, longestSpan)
	groups := make(map[string]metrics.Rate, len(consumed))
	for group, count := range consumed {
		groups[group] = r.groups[group].With(now, count, groupSpan)
	}
	r.groups = groups
	return nil
}

// Activity returns the rates and the lateness that this leader has measured.
var Activity = declare(Spec{Name: "activity", Class: Repeatable}, monitors,
	background(func(c *call, _ None) (transport.Activity, error) { return c.meter.Activity(), nil }))
