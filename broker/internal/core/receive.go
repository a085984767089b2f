package core

import (
	"cmp"
	"context"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/filter"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
)

const (
	// MaxReceipts bounds the messages of one [Receive], and the receipts of one [Ack].
	MaxReceipts = 1024

	maxAttemptIDBytes = 255

	// expiryInterval is how closely a held poll follows the deadlines of open leases.
	// Nearly all are acknowledged long before, so none is given a timer of its own.
	expiryInterval = 100 * time.Millisecond
)

// ReceiveRequest asks for messages that no other member of a group is given meanwhile.
type ReceiveRequest struct {
	Group, Topic string
	ClientID     string // may be empty; an [Unregister] under it ends the poll
	QueueID      int32  // negative for any
	Subscription Subscription
	MaxMessages  int32
	HoldMillis   int64 // how long to wait for a message

	// InvisibleMillis is how long the messages are hidden. With AutoRenew it is ignored,
	// and they are hidden while the session lasts, for up to [command.MaxRenewal].
	InvisibleMillis int64
	AutoRenew       bool

	// AttemptID recovers a lost reply: a request that repeats one gets those of its
	// messages that are still open, with the same receipts and attempts.
	AttemptID string

	FromFirst   bool  // a group that is new to the topic begins at its first message
	Ordered     bool  // as in a FIFO group, even if this is none
	MaxAttempts int32 // if positive, a lower limit than the group's
}

// ReceiveReply is empty when nothing has come.
type ReceiveReply struct {
	Deliveries []Delivery
}

// Delivery is one message under a lease.
type Delivery struct {
	// Record is the stored record. If it is in the group's retry topic, the topic
	// that was asked for is the one that it came from.
	Record  []byte
	Receipt Receipt
	Attempt int32 // from 1
}

// Receive leases messages to a member of a group. All of one reply have the same token.
var Receive = declare(Spec{Name: "receive", Class: Poll, Metric: metrics.Pull, LeaderWait: pullLeaderWait},
	func(u *auth.User, r ReceiveRequest) error { return mayConsume(u, r.Group, r.Topic) }, (*call).receive).
	whenEmpty(func(ReceiveRequest) ReceiveReply { return ReceiveReply{} }).
	whenLost(func(r *ReceiveRequest) bool {
		r.HoldMillis = 0 // its client may have little time left
		return r.AttemptID != ""
	})

func (r *ReceiveRequest) check() error {
	switch {
	case r.Group == transport.WatchGroup:
		return invalidf("the group %q is for consumers that have none, and cannot receive; name another", r.Group)
	case r.Subscription.ClassFilter:
		return errClassFilter
	case len(r.ClientID) > maxClientIDBytes:
		return checkClientID(r.ClientID)
	case len(r.AttemptID) > maxAttemptIDBytes:
		return invalidf("the attempt id has %d bytes; the limit is %d", len(r.AttemptID), maxAttemptIDBytes)
	case !r.AutoRenew:
		return cmp.Or(checkGroup(r.Group), checkInvisibleMillis(r.InvisibleMillis, 1))
	}
	return checkGroup(r.Group)
}

func checkInvisibleMillis(millis, least int64) error {
	if millis < least || millis > command.MaxInvisibility.Milliseconds() {
		return invalidf("the invisible time is %d ms; give from %d ms to %.0f hours", millis, least, command.MaxInvisibility.Hours())
	}
	return nil
}

// receive is a [Receive] while it looks for messages.
type receive struct {
	*call
	ReceiveRequest
	reply  *ReceiveReply
	filter *filter.Filter
	holder *holder
	polls  *pollSet

	watching chan struct{} // its place as the one that waits, while it has that
}

func (c *call) receive(request ReceiveRequest, reply *ReceiveReply) (err error) {
	if err := request.check(); err != nil {
		return err
	}
	r := &receive{call: c, ReceiveRequest: request, reply: reply}
	r.QueueID, r.MaxMessages = max(r.QueueID, -1), min(max(r.MaxMessages, 1), MaxReceipts)
	if r.filter, err = compile(r.subscription()); err != nil {
		return err
	}
	if _, err := r.readableTopic(); err != nil && !r.mayBeCreated() {
		return err
	}
	if r.holder, err = c.holders.attach(c.session, Membership{r.Group, r.ClientID}, r.AutoRenew); err != nil {
		return err
	}
	return c.inBackground(r.run)
}

func (r *receive) subscription() command.Subscription {
	return command.Subscription{Topic: r.Topic, FilterKind: r.Subscription.FilterKind, Filter: r.Subscription.Filter}
}

func (r *receive) readableTopic() (command.Topic, error) {
	t, exists := r.state.View().Topic(r.Topic)
	switch {
	case !exists:
		return t, errNoTopic(r.Topic)
	case t.Perm&transport.PermRead == 0:
		return t, errUnreadable(t.Name)
	case t.Name == transport.ScheduleTopic:
		return t, invalidf("the topic %q holds pending messages, which can be pulled but not received", t.Name)
	case r.QueueID >= t.ReadQueues:
		return t, invalidf("there is no queue %d to read; the topic %q has queues 0 to %d", r.QueueID, t.Name, t.ReadQueues-1)
	}
	return t, nil
}

// mayBeCreated reports whether the topic is missing, and its first send would create it.
func (r *receive) mayBeCreated() bool {
	_, exists := r.state.View().Topic(r.Topic)
	return !exists && r.config.AutoCreateTopics && command.NewTopic(r.Topic, 1).Check() == nil
}

// awaitTopic lets a consumer start before its producers. It reports whether the topic exists.
func (r *receive) awaitTopic(ctx context.Context) bool {
	for {
		changed := r.state.WatchMetadata()
		if !r.mayBeCreated() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (r *receive) run() error {
	hold := time.Duration(min(max(r.HoldMillis, 0), maxHold.Milliseconds())) * time.Millisecond
	holding, cancel := context.WithTimeout(r.holder.ctx, hold)
	defer cancel()
	searching, cancel := context.WithTimeout(r.holder.ctx, max(hold, searchTimeout))
	defer cancel()
	if !r.awaitTopic(holding) {
		return nil
	}
	r.polls = r.receivers.enter(GroupTopic{r.Group, r.Topic})
	defer func() { r.receivers.leave(r.polls, r.cluster.Now()) }()
	defer r.stopWatching()

	for r.isWritable() {
		changes := r.watch()
		plan, err := r.plan(holding.Err() != nil)
		if err != nil {
			return err
		}
		if plan.proposes() {
			r.stopWatching()
			progressed, err := r.carryOut(plan)
			if err != nil || len(r.reply.Deliveries) > 0 || searching.Err() != nil {
				return err
			}
			if !progressed {
				ctxtime.Sleep(searching, expiryInterval) // so that a plan that keeps failing does not fill the log
			}
			continue
		}
		limit := holding
		if plan.contended {
			limit = searching
		}
		// The last look records what the filter has passed over.
		if !r.wait(limit, changes, plan) && (!plan.passedOver || plan.final) {
			break
		}
	}
	return nil
}

// isWritable keeps messages from a client that has left, or that does not read its replies.
func (r *receive) isWritable() bool {
	ctx, cancel := context.WithTimeout(r.holder.ctx, searchTimeout)
	defer cancel()
	return r.session.notifier.WaitWritable(ctx) == nil && r.holder.ctx.Err() == nil
}

// changes are all that can give a poll something to lease, but for the passing of time.
type changes struct {
	topic, retries, leases, metadata, released <-chan struct{}
}

func (r *receive) watch() changes {
	if r.watching == nil {
		return changes{}
	}
	return changes{
		r.state.WatchTopic(r.Topic), r.state.WatchTopic(transport.RetryPrefix + r.Group),
		r.state.WatchLeases(r.Group), r.state.WatchMetadata(), r.polls.watchReleases(),
	}
}

// wait reports whether to look again before ctx ends. Of the polls that want the same,
// only one watches, so a new message costs the same however many are held.
func (r *receive) wait(ctx context.Context, changed changes, last *plan) bool {
	if ctx.Err() != nil {
		return false
	}
	if r.watching == nil {
		place := r.polls.watcher(r.QueueID)
		if acquire(ctx, place) {
			r.watching = place
		}
		return r.watching != nil
	}
	var expiry <-chan time.Time
	if last.hasOpen || last.contended {
		expiry = time.After(expiryInterval)
	}
	select {
	case <-changed.topic:
	case <-changed.retries:
	case <-changed.leases:
	case <-changed.metadata:
	case <-changed.released:
	case <-expiry:
	case <-ctx.Done():
		return false
	}
	return true
}

func (r *receive) stopWatching() {
	if r.watching != nil {
		<-r.watching
		r.watching = nil
	}
}

// carryOut proposes a plan, and fills in the reply. It reports whether the state has moved on.
func (r *receive) carryOut(p *plan) (progressed bool, _ error) {
	lease := &command.Lease{
		Group: r.Group, Topic: r.Topic, Claims: p.claims, Invisible: time.Duration(r.InvisibleMillis) * time.Millisecond,
		Ordered: r.Ordered, MaxAttempts: r.MaxAttempts, AttemptID: r.AttemptID,
	}
	if r.AutoRenew {
		lease.Invisible, lease.Holder = command.MaxRenewal, r.holder.Holder
	}
	result, err := r.holders.apply(r.holder, lease)
	r.polls.release(p.claims)
	if err != nil {
		return false, err
	}
	for _, m := range result.Grant.Messages {
		raw, wasRead := p.records[QueueOffset{Queue(m.Queue), m.Offset}]
		if !wasRead {
			if raw, err = r.recordAtOffset(m.Queue, m.Offset); unlessGone(err) != nil {
				return false, err
			}
		}
		if raw != nil {
			r.countOut(GroupTopic{r.Group, r.Topic}, raw)
			r.reply.Deliveries = append(r.reply.Deliveries, Delivery{raw, Receipt{Queue(m.Queue), m.Offset, result.Grant.Token}, m.Attempt})
		}
	}
	return result.Count > 0, nil
}
