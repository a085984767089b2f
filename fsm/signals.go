package fsm

import (
	"sync"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// signals hands out channels that are closed at a subject's next change.
//
// To wait without missing a change, take the channel first, then the
// View, and wait only if the state is not yet what is wanted.
type signals struct {
	mu       sync.Mutex
	channels map[store.Subject]chan struct{}
}

func (s *signals) next(of store.Subject) <-chan struct{} {
	return s.nextOf(func() store.Subject { return of })
}

// nextOf is next for a subject that depends on the state. No signal is raised while
// choose runs, so the channel gets that of every batch that choose has not seen.
func (s *signals) nextOf(choose func() store.Subject) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	of := choose()
	if s.channels == nil {
		s.channels = make(map[store.Subject]chan struct{})
	}
	if s.channels[of] == nil {
		s.channels[of] = make(chan struct{})
	}
	return s.channels[of]
}

func (s *signals) raise(changed map[store.Subject]struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for of := range changed {
		if ch := s.channels[of]; ch != nil {
			close(ch)
			delete(s.channels, of)
		}
	}
}

func (s *signals) raiseAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ch := range s.channels {
		close(ch)
	}
	clear(s.channels)
}

// WatchQueue returns a channel that is closed when the queue next grows or, if
// it does not exist, when it may have come to. Take it before the [View].
func (s *State) WatchQueue(queue command.QueueID) <-chan struct{} {
	return s.signals.nextOf(func() store.Subject {
		if _, err := s.View().own.Resolve(queue); err != nil {
			return store.MetadataSubject
		}
		return store.Subject(queue)
	})
}

// WatchTopic returns a channel that is closed when any queue of a topic next
// grows. Take it before the [View], and only for a topic that exists.
func (s *State) WatchTopic(topic string) <-chan struct{} {
	return s.signals.next(store.TopicSubject(topic))
}

// WatchLeases returns a channel that is closed when a group may be able to lease more,
// other than by a new message or the passing of time. Take it before the [View].
func (s *State) WatchLeases(group string) <-chan struct{} {
	return s.signals.next(store.LeasesSubject(group))
}

// WatchMetadata returns a channel that is closed at the next change to topics,
// groups or settings. Take it before the [View].
func (s *State) WatchMetadata() <-chan struct{} { return s.signals.next(store.MetadataSubject) }

// WatchTimers returns a channel that is closed when [View.TimerHeads] may next
// name an earlier time. Take it before the [View].
func (s *State) WatchTimers() <-chan struct{} { return s.signals.next(store.TimersSubject) }

// WatchBulkChanges returns a channel that is closed when one next starts or ends. Take
// it before the [View].
func (s *State) WatchBulkChanges() <-chan struct{} { return s.signals.next(store.BulkChangesSubject) }

// WatchUsers returns a channel that is closed at the next change to the users or the
// lock, before its command has a result. Take it before the [View].
func (s *State) WatchUsers() <-chan struct{} { return s.signals.next(store.UsersSubject) }
