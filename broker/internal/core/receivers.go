package core

import (
	"maps"
	"sync"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

// receiverGrace is how long after its last poll a group still counts as receiving a topic.
const receiverGrace = 10 * time.Second

// receivers has the polls that are under way, and those that have just ended.
type receivers struct {
	since time.Time // of the term; before it, the last leader had the polls

	mu   sync.Mutex // no other lock is taken under it
	sets map[GroupTopic]*pollSet
}

// pollSet keeps one group's polls of one topic out of each other's way.
type pollSet struct {
	count     int       // guarded by receivers.mu
	lastEnded time.Time // likewise

	mu        sync.Mutex               // guards the rest, and is held while a poll makes its plan
	reserved  map[command.QueueID]bool // by a proposal, which would make a second one stale
	released  chan struct{}
	watchers  map[int32]chan struct{} // a place for one poll, by the queue that it asks for
	nextQueue int
	filters   map[fsm.Filter]filterUse
}

func (r *receivers) enter(of GroupTopic) *pollSet {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sets[of] == nil {
		r.sets[of] = &pollSet{
			reserved: make(map[command.QueueID]bool), released: make(chan struct{}), watchers: make(map[int32]chan struct{}),
			filters: make(map[fsm.Filter]filterUse),
		}
	}
	r.sets[of].count++
	return r.sets[of]
}

func (r *receivers) leave(s *pollSet, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.count, s.lastEnded = s.count-1, now
}

func (s *pollSet) isActive(now time.Time) bool {
	return s != nil && (s.count > 0 || now.Sub(s.lastEnded) < receiverGrace)
}

// isActive reports whether a group polls a topic, or did a moment ago.
func (r *receivers) isActive(of GroupTopic, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sets[of].isActive(now)
}

// forgetIdleReceivers bounds the memory of polls.
func (l *leader) forgetIdleReceivers() error {
	now := l.cluster.Now()
	l.receivers.mu.Lock()
	defer l.receivers.mu.Unlock()
	maps.DeleteFunc(l.receivers.sets, func(_ GroupTopic, s *pollSet) bool { return !s.isActive(now) })
	return nil
}

// filterUse is the last poll with a filter.
type filterUse struct {
	at           time.Time
	besideOthers bool
}

// maxFiltersInUse bounds what is kept of the filters of one [pollSet].
const maxFiltersInUse = 16

// useFilter notes a poll's filter. It is news if it was not in use, or the others have just gone.
func (s *pollSet) useFilter(f fsm.Filter, now time.Time) (isNews, besideOthers bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, known := s.filters[f]
	maps.DeleteFunc(s.filters, func(other fsm.Filter, use filterUse) bool { return other == f || now.Sub(use.at) >= receiverGrace })
	besideOthers = len(s.filters) > 0
	if len(s.filters) >= maxFiltersInUse {
		return false, true
	}
	s.filters[f] = filterUse{now, besideOthers}
	return !known || last.besideOthers && !besideOthers, besideOthers
}

func (s *pollSet) watcher(queue int32) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers[queue] == nil {
		s.watchers[queue] = make(chan struct{}, 1)
	}
	return s.watchers[queue]
}

// watchReleases returns a channel that is closed at the next release.
func (s *pollSet) watchReleases() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.released
}

func (s *pollSet) release(claims []command.Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, claim := range claims {
		delete(s.reserved, claim.Queue)
	}
	close(s.released)
	s.released = make(chan struct{})
}
