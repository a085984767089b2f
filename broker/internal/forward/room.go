package forward

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// A class that has been short of room for longer than a burst refuses what it has no
	// room for. Until then that waits. The shortage is over when there has been none for calmTime.
	burstTime = 400 * time.Millisecond
	calmTime  = 250 * time.Millisecond

	// alwaysWaiting requests may wait as long as a burst even then. A few clients of the
	// largest messages fill their class, and are no flood.
	alwaysWaiting = 4

	// A session has little under way if that is less than what is left of the reserve, divided
	// by this. The more sessions use the reserve, the less each gets, so it does not run out.
	reserveDivisor = 64
)

// budget is a semaphore that knows how much of it is taken.
type budget struct {
	size      int64
	semaphore *semaphore.Weighted
	taken     atomic.Int64
}

func newBudget(size int64) *budget {
	return &budget{size: size, semaphore: semaphore.NewWeighted(size)}
}

func (b *budget) tryTake(weight int64) bool { return b.count(weight, b.semaphore.TryAcquire(weight)) }

// take waits in order of arrival, and fails if ctx ends.
func (b *budget) take(ctx context.Context, weight int64) bool {
	return b.count(weight, b.semaphore.Acquire(ctx, weight) == nil)
}

func (b *budget) count(weight int64, taken bool) bool {
	if taken {
		b.taken.Add(weight)
	}
	return taken
}

func (b *budget) give(weight int64) {
	b.taken.Add(-weight)
	b.semaphore.Release(weight)
}

// room is what is left of a node's limits for one class.
type room struct {
	shared, reserved *budget
	inLog            *semaphore.Weighted
	waiting          atomic.Int32 // for shared

	mu                    sync.Mutex
	shortSince, lastShort time.Time
}

func newRooms() (rooms [len(sizeClasses)]*room) {
	for i, c := range sizeClasses {
		rooms[i] = &room{shared: newBudget(c.shared), reserved: newBudget(c.reserved), inLog: semaphore.NewWeighted(c.inLog)}
	}
	return rooms
}

// take finds room for a session that has so much under way. It returns where, or nil.
func (r *room) take(ctx context.Context, weight, underWay int64) *budget {
	if r.shared.tryTake(weight) {
		return r.shared
	}
	now := time.Now()
	deadline := r.noteShortage(now)
	if underWay <= (r.reserved.size-r.reserved.taken.Load())/reserveDivisor && r.reserved.tryTake(weight) {
		return r.reserved
	}
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) <= alwaysWaiting {
		deadline = now.Add(burstTime)
	} else if !now.Before(deadline) {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if r.shared.take(ctx, weight) {
		return r.shared
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastShort = time.Now()
	return nil
}

func (r *room) noteShortage(now time.Time) (burstEnd time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.lastShort) > calmTime {
		r.shortSince = now
	}
	r.lastShort = now
	return r.shortSince.Add(burstTime)
}
