package schedule

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
)

const (
	retentionInterval = time.Second

	// expiryRest is how many times as long as it took to look at the topics the
	// leader rests, so that many of them cost a bounded share of a core.
	expiryRest = 9

	// A segment that keeps less than half is sparse. They are compacted only
	// several at a time, so that the copies lie together. They then make dense
	// segments, which are not copied again.
	sparsePercent = 50
	sparseBatch   = 4
)

// retainer proposes the commands of retention, for one goroutine.
type retainer struct {
	scheduler
	dropped map[fsm.DropCount]int // what is yet to be logged, with no Messages in the key
}

func (s scheduler) newRetainer() *retainer { return &retainer{s, make(map[fsm.DropCount]int)} }

// runRetention sweeps what is too old, and makes room while a disk is too full.
func (s scheduler) runRetention(ctx context.Context) {
	room := roomMaker{retainer: s.newRetainer()}
	for ctx.Err() == nil {
		// A failure is the end of the term, or of the process.
		if room.sweepExpired() == nil && room.compactSparse() == nil {
			_ = room.makeRoom()
		}
		room.logDrops()
		before := s.state.Progress().LogEnd
		s.sleep(ctx, s.leader.Now().Add(retentionInterval), nil)
		room.growth = s.state.Progress().LogEnd - before
	}
}

func (s *retainer) sweepExpired() error {
	r, err := s.state.Retention()
	if err != nil || r.Oldest.IsZero() || s.leader.Now().Sub(r.Oldest) <= r.ReserveTime {
		return err
	}
	return s.repeat(&fsm.Sweep{Scope: fsm.Scope{Until: r.Unswept[len(r.Unswept)-1].End}, Quota: turn})
}

// runExpiry removes the messages that were kept for a group that has since
// consumed them, and those past their topic's maximum age.
func (s scheduler) runExpiry(ctx context.Context) {
	r := s.newRetainer()
	for ctx.Err() == nil {
		began := time.Now()
		topics := s.expirable(s.state.ExpiringTopics(), fsm.Scope{}, s.leader.Now())
		rest := max(retentionInterval, expiryRest*time.Since(began))
		_ = r.expire(topics, fsm.Scope{}) // a failure is the end of the term
		r.logDrops()
		s.sleep(ctx, s.leader.Now().Add(rest), nil)
	}
}

// expirable returns those of some topics that had a message to remove at a time.
func (s scheduler) expirable(topics []string, scope fsm.Scope, at time.Time) []string {
	return slices.DeleteFunc(topics, func(topic string) bool {
		can, err := s.state.CanExpire(topic, scope, at)
		return !can || err != nil
	})
}

// expire gives topics a turn each, until none has more of what had expired when it
// began. Messages that keep coming of age would otherwise keep it busy for ever.
func (s *retainer) expire(topics []string, scope fsm.Scope) error {
	for began := s.leader.Now(); len(topics) > 0; {
		for _, topic := range topics {
			if _, err := s.apply(&fsm.Expire{Topic: topic, Scope: scope, Quota: turn}); err != nil {
				return err
			}
		}
		topics = s.expirable(topics, scope, began)
	}
	return nil
}

func (s *retainer) compactSparse() error {
	r, err := s.state.Retention()
	if err != nil {
		return err
	}
	sparse := compactable(r.Swept, sparsePercent, s.copyBudget())
	if len(sparse) < sparseBatch {
		return nil
	}
	return s.compact(sparse)
}

// compactable returns the segments that keep less than a percentage, and no more
// than can be copied, the emptiest first.
func compactable(swept []fsm.Segment, percent, budget int64) []fsm.Segment {
	segments := slices.DeleteFunc(slices.Clone(swept), func(s fsm.Segment) bool {
		return s.KeptBytes*100 >= s.Size()*percent || s.KeptBytes > budget
	})
	slices.SortStableFunc(segments, func(a, b fsm.Segment) int { return cmp.Compare(a.KeptBytes, b.KeptBytes) })
	return segments
}

// compact empties segments for as long as every disk has room for the copies.
func (s *retainer) compact(segments []fsm.Segment) error {
	budget := s.copyBudget()
	for _, segment := range segments {
		budget -= segment.KeptBytes
		if budget < 0 {
			return nil
		}
		if err := s.repeat(&fsm.Compact{From: segment.Base, Until: segment.End, Quota: turn}); err != nil {
			return err
		}
	}
	return nil
}

// repeat applies a command until it finds nothing to do.
func (s *retainer) repeat(command fsm.Command) error {
	for {
		if count, err := s.apply(command); err != nil || count == 0 {
			return err
		}
	}
}

func (s *retainer) apply(command fsm.Command) (count int, err error) {
	result, err := s.leader.Apply(command)
	for _, drop := range result.Drops {
		s.dropped[fsm.DropCount{Group: drop.Group, Topic: drop.Topic, Reason: drop.Reason}] += drop.Messages
	}
	return result.Count, err
}

func (s *retainer) logDrops() {
	for of, messages := range s.dropped {
		s.Logger.Warn("dropped messages that a group had yet to consume", zap.String("group", of.Group),
			zap.String("topic", of.Topic), zap.Int("messages", messages), zap.Stringer("because", of.Reason))
	}
	clear(s.dropped)
}
