package core

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tminusmq/tminus/fsm/command"
)

const (
	// reportTimeout is how long a client has to say what it subscribes to. With
	// the longest hold, it stays within the 30 s that the client gives a pull.
	reportTimeout = 3 * time.Second

	// maxReportedBytes bounds what is kept for one connection.
	maxReportedBytes = 1 << 20
)

// reportedSubscriptions holds what a client said when it was asked for its
// subscriptions. It lasts as long as the connection, and stays out of the
// replicated state: only that connection's own pulls rely on it.
type reportedSubscriptions struct {
	asking singleflight.Group // by consumer group, whose pulls all stall at once

	mu      sync.Mutex // guards the fields below; held while calling nothing
	byGroup map[string][]command.Subscription
	bytes   int // of the reports since byGroup was last empty
}

// askSubscriptions has the client report its subscriptions in a group. If it
// fails to, nothing changes: the pull is refused, and the next one asks again.
func (s *Session) askSubscriptions(group string) {
	_, _, _ = s.reported.asking.Do(group, func() (any, error) {
		ctx, cancel := context.WithTimeout(s.ctx, reportTimeout)
		defer cancel()
		reported, err := s.notifier.Subscriptions(ctx, Membership{group, s.leader.members.idOf(s, group)})
		s.reported.store(group, reported)
		return nil, err
	})
}

func (r *reportedSubscriptions) store(group string, reported []Subscription) {
	var subscriptions []command.Subscription
	bytes := len(group)
	for _, asked := range reported {
		if s, err := asked.checked(); err == nil {
			const overheadBytes = 64
			subscriptions = append(subscriptions, s)
			bytes += overheadBytes + len(s.Topic) + len(s.FilterKind) + len(s.Filter)
		}
	}
	if len(subscriptions) == 0 || bytes > maxReportedBytes {
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byGroup == nil || r.bytes+bytes > maxReportedBytes {
		r.byGroup, r.bytes = make(map[string][]command.Subscription), 0 // what is still needed is asked for again
	}
	r.byGroup[group] = subscriptions
	r.bytes += bytes
}

func (r *reportedSubscriptions) find(group, topic string) (command.Subscription, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.byGroup[group], func(s command.Subscription) bool { return s.Topic == topic })
	if i < 0 {
		return command.Subscription{}, false
	}
	return r.byGroup[group][i], true
}
