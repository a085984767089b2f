package core

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tminusmq/tminus/broker/internal/msgjson"
	"github.com/tminusmq/tminus/broker/internal/webhook"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/transport"
)

const (
	// webhookLeaseMargin is how much longer than its request a message stays hidden,
	// so that the outcome is in the log before the lease expires.
	webhookLeaseMargin = 5 * time.Second

	// webhookPause follows a poll that was refused, as that of a group which is switched off is.
	webhookPause = time.Second

	webhookLogInterval = 10 * time.Second
)

// webhookWorker is a consumer within the leader. It keeps nothing but its leases,
// so the next leader goes on where it stopped, as any other consumer would.
type webhookWorker struct {
	leader  *leader
	group   string
	webhook transport.Webhook
	fifo    bool
	logger  *zap.Logger

	// polling ends with the term, or by stop. Requests that are under way end only with the term.
	polling context.Context
	stop    context.CancelFunc

	failure atomic.Pointer[string]
	logging rate.Sometimes
}

func webhookPoll(group string, w transport.Webhook) ReceiveRequest {
	return ReceiveRequest{
		Group: group, Topic: w.Topic, QueueID: -1, Subscription: Subscription{Topic: w.Topic, FilterKind: transport.FilterTag, Filter: "*"},
		HoldMillis: maxHold.Milliseconds(), InvisibleMillis: (w.Timeout + webhookLeaseMargin).Milliseconds(),
	}
}

func (w *webhookWorker) run() {
	w.logging.Interval = webhookLogInterval
	target, err := webhook.New(w.group, w.webhook)
	if err != nil {
		w.note(err)
		<-w.polling.Done()
		return
	}
	defer target.Close()
	session := w.leader.openOwnSession(w.polling)
	defer session.Close()
	var posts sync.WaitGroup
	defer posts.Wait()

	// A message is leased only when it can be posted at once, so no lease runs out in a queue.
	slots := make(chan struct{}, w.webhook.Concurrency)
	for w.polling.Err() == nil && acquire(w.polling, slots) {
		deliveries, err := w.receive(session, 1+cap(slots)-len(slots))
		if len(deliveries) == 0 {
			<-slots
		}
		for i, d := range deliveries {
			if i > 0 {
				slots <- struct{}{} // only this goroutine takes any, so it is still free
			}
			posts.Go(func() {
				defer func() { <-slots }()
				w.deliver(target, d)
			})
		}
		if err != nil && w.polling.Err() == nil {
			w.note(err)
			ctxtime.Sleep(w.polling, webhookPause)
		}
	}
}

func (w *webhookWorker) receive(session *Session, free int) ([]Delivery, error) {
	poll := webhookPoll(w.group, w.webhook)
	poll.MaxMessages = int32(free)
	if w.fifo {
		poll.MaxMessages = 1 // several of one queue would be posted at once
	}
	request, done := Receive.New(Envelope{}, poll), make(chan error, 1)
	session.Handle(request, func(err error) { done <- err })
	err := <-done
	return request.Reply.Deliveries, err
}

// deliver makes one attempt, and records its outcome. If that is lost, the lease expires.
func (w *webhookWorker) deliver(target *webhook.Target, d Delivery) {
	l, lease := w.leader, d.Receipt.leaseID()
	m, err := msgjson.Decode(d.Record, w.webhook.Topic, d.Attempt)
	if err != nil {
		_, giveUpErr := l.log.Apply(&command.GiveUp{Group: w.group, Lease: lease})
		w.note(errors.Join(err, giveUpErr))
		return
	}
	retryAfter, failure := target.Post(l.log.Context(), m, l.cluster.Now())
	w.note(failure)
	if failure == nil {
		_, err = l.log.Apply(&command.Ack{Group: w.group, Leases: []command.LeaseID{lease}})
	} else {
		_, err = l.retryLater(RetryRequest{Group: w.group, Receipt: d.Receipt, AtLeastMillis: millis.Delay(retryAfter)})
	}
	if err != nil {
		w.note(err)
	}
}

// note takes nil for a success.
func (w *webhookWorker) note(err error) {
	if err == nil {
		w.failure.Store(nil)
	} else if w.leader.log.Context().Err() == nil {
		w.failure.Store(new(err.Error()))
		w.logging.Do(func() { w.logger.Warn("a webhook fails", zap.Error(err)) })
	}
}

func (w *webhookWorker) lastFailure() string {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return ""
}

// openOwnSession returns a session that may do anything, until ctx ends. The caller must close it.
func (l *leader) openOwnSession(ctx context.Context) *Session {
	s := &Session{leader: l, notifier: ownNotifier{}, own: true, reads: make(chan struct{}, readsPerSession), opened: time.Now()}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.library.Store(new(Library))
	s.user.Store(new(string))
	return s
}

// ownNotifier is for a session that takes only replies.
type ownNotifier struct{}

func (ownNotifier) Notify(Notice) error                { return errors.ErrUnsupported }
func (ownNotifier) WaitWritable(context.Context) error { return nil }

func (ownNotifier) Subscriptions(context.Context, Membership) ([]Subscription, error) {
	return nil, errors.ErrUnsupported
}
