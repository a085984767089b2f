package schedule

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

const (
	retentionInterval = time.Second

	// expiryIdleFactor times the duration of a look at the topics is how long the
	// leader then idles, so that many of them cost a bounded share of a core.
	expiryIdleFactor = 9

	// A segment that keeps less than half is sparse. They are compacted only
	// several at a time, so that the copies lie together. They then make dense
	// segments, which are not copied again.
	sparsePercent = 50
	sparseBatch   = 4
)

// retentionJob proposes the commands of retention, for one goroutine.
type retentionJob struct {
	scheduler
	dropped map[command.DropCount]int // what is yet to be logged, with no Messages in the key
}

func (s scheduler) newRetentionJob() *retentionJob {
	return &retentionJob{s, make(map[command.DropCount]int)}
}

// runRetention sweeps what is too old, and makes room while a disk is too full.
func (s scheduler) runRetention(ctx context.Context) {
	room := roomMaker{retentionJob: s.newRetentionJob()}
	for ctx.Err() == nil {
		// A failure is the end of the term, or of the process.
		if room.sweepExpired() == nil && room.compactSparse() == nil {
			_ = room.makeRoom()
		}
		room.logDrops()
		before := s.state.View().Progress().LogEnd
		s.sleep(ctx, s.leader.Now().Add(retentionInterval), nil)
		room.growth = s.state.View().Progress().LogEnd - before
	}
}

func (s *retentionJob) sweepExpired() error {
	r, err := s.state.View().Retention()
	if err != nil || r.Oldest.IsZero() || s.leader.Now().Sub(r.Oldest) <= r.ReserveTime {
		return err
	}
	return s.repeat(&command.Sweep{Scope: command.Scope{Until: r.Unswept[len(r.Unswept)-1].End}, Quota: defaultQuota})
}

// runExpiry removes the messages that were kept for a group that has since
// consumed them, and those past their topic's maximum age.
func (s scheduler) runExpiry(ctx context.Context) {
	r := s.newRetentionJob()
	for ctx.Err() == nil {
		began := time.Now()
		topics := s.expirable(s.state.View().ExpiringTopics(), command.Scope{}, s.leader.Now())
		idle := max(retentionInterval, expiryIdleFactor*time.Since(began))
		_ = r.expire(topics, command.Scope{}) // a failure is the end of the term
		r.logDrops()
		s.sleep(ctx, s.leader.Now().Add(idle), nil)
	}
}

// expirable returns those of some topics that had a message to remove at a time.
func (s scheduler) expirable(topics []string, scope command.Scope, at time.Time) []string {
	return slices.DeleteFunc(topics, func(topic string) bool {
		can, err := s.state.View().CanExpire(topic, scope, at)
		return !can || err != nil
	})
}

// expire proposes a batch for each topic, until none has more of what had expired when it
// began. Messages that keep expiring would otherwise keep it busy for ever.
func (s *retentionJob) expire(topics []string, scope command.Scope) error {
	for began := s.leader.Now(); len(topics) > 0; {
		for _, topic := range topics {
			if _, err := s.apply(&command.Expire{Topic: topic, Scope: scope, Quota: defaultQuota}); err != nil {
				return err
			}
		}
		topics = s.expirable(topics, scope, began)
	}
	return nil
}

func (s *retentionJob) compactSparse() error {
	r, err := s.state.View().Retention()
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
func (s *retentionJob) compact(segments []fsm.Segment) error {
	budget := s.copyBudget()
	for _, segment := range segments {
		budget -= segment.KeptBytes
		if budget < 0 {
			return nil
		}
		if err := s.repeat(&command.Compact{From: segment.Base, Until: segment.End, Quota: defaultQuota}); err != nil {
			return err
		}
	}
	return nil
}

// repeat applies a command until it finds nothing to do.
func (s *retentionJob) repeat(cmd command.Command) error {
	for {
		if count, err := s.apply(cmd); err != nil || count == 0 {
			return err
		}
	}
}

func (s *retentionJob) apply(cmd command.Command) (count int, err error) {
	result, err := s.leader.Apply(cmd)
	for _, drop := range result.Drops {
		s.dropped[command.DropCount{Group: drop.Group, Topic: drop.Topic, Reason: drop.Reason}] += drop.Messages
	}
	return result.Count, err
}

func (s *retentionJob) logDrops() {
	for of, messages := range s.dropped {
		s.Logger.Warn("dropped messages that a group had yet to consume", zap.String("group", of.Group),
			zap.String("topic", of.Topic), zap.Int("messages", messages), zap.Stringer("because", of.Reason))
	}
	clear(s.dropped)
}
