package fsm

import "sync"

// subject is something that a goroutine can wait on: a queue, or one of these.
type subject QueueID

var (
	metadataSubject = subject{ID: -1}
	timersSubject   = subject{ID: -2}
)

// signals hands out channels that are closed at a subject's next change.
//
// To wait without missing a change, take the channel first, then the
// View, and wait only if the state is not yet what is wanted.
type signals struct {
	mu       sync.Mutex
	channels map[subject]chan struct{}
}

func (s *signals) next(of subject) <-chan struct{} {
	return s.nextOf(func() subject { return of })
}

// nextOf is next for a subject that depends on the state. No signal is raised while
// choose runs, so the channel gets that of every batch that choose has not seen.
func (s *signals) nextOf(choose func() subject) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	of := choose()
	if s.channels == nil {
		s.channels = make(map[subject]chan struct{})
	}
	if s.channels[of] == nil {
		s.channels[of] = make(chan struct{})
	}
	return s.channels[of]
}

func (s *signals) raise(changed map[subject]struct{}) {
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
func (s *State) WatchQueue(queue QueueID) <-chan struct{} {
	return s.signals.nextOf(func() subject {
		if _, err := s.View().own.resolve(queue); err != nil {
			return metadataSubject
		}
		return subject(queue)
	})
}

// WatchMetadata returns a channel that is closed at the next change to topics,
// group members or settings. Take it before the [View].
func (s *State) WatchMetadata() <-chan struct{} { return s.signals.next(metadataSubject) }

// WatchTimers returns a channel that is closed when [View.TimerHeads] may next
// name an earlier time. Take it before the [View].
func (s *State) WatchTimers() <-chan struct{} { return s.signals.next(timersSubject) }
