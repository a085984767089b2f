package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tminusmq/tminus/transport/record"
)

// A half message is given up only after checks that reached a producer. If none of
// its group ever connects again, it waits for ever, and only an operator can end it.
const (
	// absentChecks is for how many intervals between checks a half message must
	// have waited before that is worth a warning.
	absentChecks = 2

	maxAbsentGroups = 100
	namedAbsent     = 3
)

// absentProducers remembers the producer groups that could not be asked.
type absentProducers struct {
	mu      sync.Mutex
	byGroup map[string]absence
}

// absence is the oldest half message that a group could not be asked about.
type absence struct {
	topic     string
	stored    time.Time
	lastCheck time.Time
}

// note takes the outcome of a check.
func (a *absentProducers) note(half record.Record, asked bool, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	group, stored := half.Properties.Get(record.PropertyProducerGroup), time.UnixMilli(half.StoreMillis)
	oldest, known := a.byGroup[group]
	switch {
	case asked:
		delete(a.byGroup, group)
	case known && !stored.After(oldest.stored), !known && len(a.byGroup) < maxAbsentGroups:
		a.byGroup[strings.Clone(group)] = absence{strings.Clone(half.Topic), stored, now}
	}
}

// describe names the groups that have been away for long. One whose oldest half
// message is no longer checked has had that cancelled, and starts afresh.
func (a *absentProducers) describe(now time.Time, checkInterval time.Duration) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.byGroup, func(_ string, oldest absence) bool { return now.Sub(oldest.lastCheck) > checkInterval+time.Second })
	var sentences []string
	for _, group := range slices.Sorted(maps.Keys(a.byGroup)) {
		if oldest := a.byGroup[group]; now.Sub(oldest.stored) > absentChecks*checkInterval && len(sentences) < namedAbsent {
			sentences = append(sentences, fmt.Sprintf("The producer group %q has had one in the topic %s since %s.",
				group, oldest.topic, oldest.stored.UTC().Format(time.RFC3339)))
		}
	}
	return strings.Join(sentences, " ")
}

// reviewAbsentProducers warns of half messages that no producer can be asked about.
func (l *leader) reviewAbsentProducers() error {
	l.cluster.WarnOfHalfMessages(l.absent.describe(l.cluster.Now(), l.config.TransactionCheckInterval))
	return nil
}
