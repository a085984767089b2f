package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// The clients of schedules, bulk changes and pauses repeat each request until it is done,
// which all of theirs allow. So their checkers can expect exact counts.

// jobsTopic takes occurrences and the timers of bulk changes. Each Raft group has its own.
func (w *Workload) jobsTopic() string { return "jobs-" + w.cluster.BrokerName }

// pacedTopic has a limit on its rate, and is paused half of the time.
func (w *Workload) pacedTopic() string { return "paced-" + w.cluster.BrokerName }

func (w *Workload) setUpScheduler(ctx context.Context) error {
	if err := errors.Join(w.cluster.CreateTopic(ctx, w.jobsTopic(), 1), w.cluster.CreateTopic(ctx, w.pacedTopic(), 1)); err != nil {
		return err
	}
	w.recordScheduler(func(s *history.Scheduler) { s.Rate = releaseRate })
	limit := &remoting.ReleaseRateHeader{Topic: w.pacedTopic(), PerSecond: releaseRate}
	_, err := w.cluster.Call(ctx, remoting.NewRequest(remoting.RequestLimitReleases, limit, nil))
	return err
}

func (w *Workload) recordScheduler(change func(*history.Scheduler)) {
	w.recorder.Update(func(h *history.History) { change(&h.Scheduler) })
}

// repeat plays rounds until ctx ends. A round that has begun is finished, and if the
// cluster does not let it, that is an incident.
func (p *process) repeat(ctx context.Context, interval time.Duration, round func(context.Context, *session) error) {
	s := p.newSession()
	defer s.close()
	every(ctx, interval, func() {
		p.sequence++
		if err := round(context.WithoutCancel(ctx), s); err != nil {
			p.recorder.Incident(fmt.Errorf("%s: %w", p.name, err))
		}
	})
}

// insist repeats a request until it is done. It reports whether the outcome of an
// attempt was unknown, since that one may yet take effect.
func (s *session) insist(ctx context.Context, request *remoting.Frame) (reply *remoting.Frame, ambiguous bool, err error) {
	err = rig.Until(ctx, func(ctx context.Context) error {
		var outcome history.Outcome
		reply, outcome = s.call(ctx, request)
		ambiguous = ambiguous || outcome == history.Unknown
		if reply == nil {
			return fmt.Errorf("the request %d got no reply", request.Code)
		}
		return reply.Err()
	})
	return reply, ambiguous, err
}

// sendTimer sends a delayed message to the one queue of a topic, once.
func (w *Workload) sendTimer(ctx context.Context, s *session, topic string, m message) (history.Timer, error) {
	header := m.header(0)
	header.Topic, header.IdempotencyKey = topic, m.id
	reply, _, err := s.insist(ctx, remoting.NewRequest(remoting.RequestSend, header, []byte(m.id)))
	if err != nil {
		return history.Timer{}, err
	}
	var receipt remoting.SendReply
	if err := reply.Decode(&receipt); err != nil || receipt.DueMillis == nil {
		return history.Timer{}, errors.Join(fmt.Errorf("the reply to %s has no due time", m.id), err)
	}
	return history.Timer{ID: m.id, Due: w.recorder.At(time.UnixMilli(*receipt.DueMillis)), Level: m.level > 0}, nil
}

func jobs(s *history.Scheduler) *[]history.Arrival  { return &s.Jobs }
func paced(s *history.Scheduler) *[]history.Arrival { return &s.Paced }

// follow records all that enters the one queue of a topic, in one of the history's lists.
func (p *process) follow(ctx context.Context, topic string, list func(*history.Scheduler) *[]history.Arrival) {
	s := p.newSession()
	defer s.close()
	every(ctx, sendInterval, func() {
		offset := len(*list(&p.recorder.History().Scheduler))
		reply, _ := s.call(ctx, rig.PullRequest(remoting.QueueHeader{Topic: topic}, int64(offset), pullHold))
		if reply == nil {
			return
		}
		records, _, err := rig.DecodePull(reply)
		if errors.Is(err, transport.ErrMalformed) {
			p.recorder.Incident(fmt.Errorf("a pull of %s at %d: %w", topic, offset, err))
		}
		p.recordScheduler(func(h *history.Scheduler) {
			for i := range records {
				*list(h) = append(*list(h), p.arrivalOf(&records[i]))
			}
		})
	})
}

func (w *Workload) arrivalOf(r *record.Record) history.Arrival {
	number := func(property string) int64 {
		n, _ := strconv.ParseInt(r.Properties.Get(property), 10, 64) // the checkers see a missing one as 0
		return n
	}
	id := cmp.Or(r.Properties.Get(record.PropertySchedule), strings.TrimSpace(r.Properties.Get(record.PropertyKeys)))
	return history.Arrival{
		At: w.recorder.Now(), ID: strings.Clone(id), Skipped: number(record.PropertySkipped),
		Due: w.recorder.At(time.UnixMilli(number(record.PropertyDueMillis))), Stored: w.recorder.At(time.UnixMilli(r.StoreMillis)),
	}
}

// SettleScheduler records the final state of the schedules. It fails until nothing more
// is to come of them, and the readers have all that is in both topics.
func (w *Workload) SettleScheduler(ctx context.Context) error {
	// A pause whose outcome was unknown may have taken effect after the last resume.
	if _, err := w.cluster.Call(ctx, w.pauseRequest(false)); err != nil {
		return err
	}
	counts, err := w.settleSchedules(ctx)
	if err != nil {
		return err
	}
	h := w.recorder.History().Scheduler
	if err := errors.Join(w.checkRead(ctx, w.jobsTopic(), len(h.Jobs)), w.checkRead(ctx, w.pacedTopic(), len(h.Paced))); err != nil {
		return err
	}
	w.recordScheduler(func(s *history.Scheduler) { s.Final = counts })
	return nil
}

func (w *Workload) checkRead(ctx context.Context, topic string, read int) error {
	pending, err := w.client.CountPending(ctx, topic, client.PendingQuery{})
	if err != nil {
		return err
	}
	end, err := w.cluster.MaxOffset(ctx, remoting.QueueHeader{Topic: topic})
	if err != nil {
		return err
	}
	if pending > 0 || end != int64(read) {
		return fmt.Errorf("%s has %d messages pending and %d stored, of which %d were read", topic, pending, end, read)
	}
	return nil
}
