//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/ctxtime"
)

const (
	trafficInterval = 40 * time.Millisecond
	mostTraffic     = 20_000
)

// traffic is a producer that sends every kind of message in turn.
type traffic struct {
	m *migration

	mu       sync.Mutex // guards the fields below, and is held during a send
	producer *driver.Process
	sent     []sent
}

// sent is a message that a broker has accepted.
type sent struct {
	by        *driver.Process
	id, body  string
	notBefore time.Time
	retries   int // after which a handler accepts it
	recalled  bool
}

func startTraffic(m *migration) *traffic {
	tr := &traffic{m: m, producer: m.oldApp}
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; n < mostTraffic && ctxtime.Sleep(m.t.Context(), trafficInterval); n++ {
			if err := tr.send(n); err != nil && m.t.Context().Err() == nil {
				m.t.Error("the producer failed:", err)
				return
			}
		}
	})
	m.t.Cleanup(running.Wait)
	return tr
}

func (tr *traffic) send(n int) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.producer == nil {
		return nil
	}
	s := sent{by: tr.producer, body: fmt.Sprint("message ", n)}
	message, delay := driver.Outgoing{Body: s.body}, time.Duration(0)
	switch kind := n % 7; {
	case kind == 0:
		s.retries, message.Properties = 2, map[string]string{driver.FailUntil: "2"}
	case kind <= 2:
		message.DelayLevel = []int{1, 5}[kind-1]
		delay = migrationLevels[message.DelayLevel-1]
	case kind == 3 || !tr.m.hasTimers:
	case kind == 4:
		delay, message.AfterMillis = 3500*time.Millisecond, 3500
	case kind == 5:
		delay = 18 * time.Second // long enough to be rolled
		message.AtMillis = time.Now().Add(delay + time.Second).UnixMilli()
	default:
		message.AfterSeconds, s.recalled = 18, true
	}
	s.notBefore = time.Now().Add(delay).Truncate(time.Millisecond)
	if message.AtMillis > 0 {
		s.notBefore = time.UnixMilli(message.AtMillis)
	}
	ctx := tr.m.t.Context()
	receipts, err := tr.producer.Send(ctx, driver.Send{Mode: driver.Sync, Topic: ordersTopic, Messages: []driver.Outgoing{message}})
	if err != nil {
		return err
	}
	s.id = receipts[0].ID
	tr.sent = append(tr.sent, s)
	if s.recalled {
		return tr.producer.Recall(ctx, driver.Recall{Topic: ordersTopic, Handle: receipts[0].RecallHandle})
	}
	return nil
}

// switchTo moves the producer, or with nil stops it.
func (tr *traffic) switchTo(producer *driver.Process) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.producer = producer
}

func (tr *traffic) accepted() []sent {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.sent)
}

func (tr *traffic) awaitMore(messages int) {
	wanted := len(tr.accepted()) + messages
	tr.m.source[0].eventually("more traffic", func() bool { return len(tr.accepted()) >= wanted })
}

// awaitRetries waits until each member has had the last retry of the poison.
func (tr *traffic) awaitRetries(app *driver.Process, members ...string) {
	for _, member := range members {
		tr.m.source[0].eventually("retries for "+member, func() bool {
			return slices.ContainsFunc(app.Deliveries(member), func(d driver.Delivery) bool { return d.Body == "poison" && d.Retries == 2 })
		})
	}
}

// deliveries returns what some generations of a group's consumers have been given, by id.
func (tr *traffic) deliveries(group string, generations ...string) map[string][]driver.Delivery {
	byID := map[string][]driver.Delivery{}
	for _, generation := range generations {
		member := generation + "-" + group
		for _, d := range slices.Concat(tr.m.oldApp.Deliveries(member), tr.m.newApp.Deliveries(member)) {
			byID[d.ID] = append(byID[d.ID], d)
		}
	}
	return byID
}

// checkConsumed waits until each group has accepted the chosen messages, and none that was recalled.
func (tr *traffic) checkConsumed(chosen func(sent) bool, generations ...string) {
	for _, group := range []string{billing, audit} {
		require.EventuallyWithT(tr.m.t, func(t *assert.CollectT) {
			byID := tr.deliveries(group, generations...)
			for _, s := range tr.accepted() {
				if s.recalled {
					require.Empty(t, byID[s.id], "%s was recalled", s.body)
				} else if chosen(s) {
					done := slices.ContainsFunc(byID[s.id], func(d driver.Delivery) bool { return d.Body == s.body && d.Retries == s.retries })
					require.True(t, done, "%s has lost %s: %+v", group, s.body, byID[s.id])
				}
			}
		}, waitLimit, pollInterval)
	}
}

// checkNoneEarly checks tminus's deliveries. A retry waits from the first failure of the attempt before.
func (tr *traffic) checkNoneEarly() {
	for _, group := range []string{billing, audit} {
		byID := tr.deliveries(group, "old", "new")
		for _, s := range tr.accepted() {
			for _, d := range byID[s.id] {
				notBefore := s.notBefore
				if i := slices.IndexFunc(byID[s.id], func(earlier driver.Delivery) bool { return earlier.Retries == d.Retries-1 }); i >= 0 {
					notBefore = byID[s.id][i].At().Add(migrationLevels[1+d.Retries]).Truncate(time.Millisecond)
				}
				assert.False(tr.m.t, strings.HasPrefix(d.Member, "new") && d.At().Before(notBefore), "%+v came before %v", d, notBefore)
			}
		}
	}
}

// checkSeenTwice allows only what docs/migration.md does: a message that was
// handled in RocketMQ, but that the group's offset there had not passed.
func (tr *traffic) checkSeenTwice(uncommitted map[string][]string) {
	for _, group := range []string{billing, audit} {
		old, all, twice := tr.deliveries(group, "old"), tr.deliveries(group, "old", "new"), 0
		for _, s := range tr.accepted() {
			inRocketMQ := len(old[s.id]) > s.retries+1 && len(old[s.id]) == len(all[s.id]) // as in a rebalance
			if len(all[s.id]) > s.retries+1 && !inRocketMQ {
				twice++
				assert.True(tr.m.t, len(old[s.id]) > 0 && slices.Contains(uncommitted[group], s.body), "%s saw this twice: %+v", group, all[s.id])
			}
		}
		tr.m.t.Logf("%s saw %d of %d messages twice", group, twice, len(tr.accepted()))
	}
}
