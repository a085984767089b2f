package receive

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// granter is a [command.Lease] while it applies.
type granter struct {
	*command.Lease
	batch       *messages.Batch
	ordered     bool
	maxAttempts int32
	result      command.Result
}

// Lease applies a [command.Lease].
func Lease(b *messages.Batch, l *command.Lease) command.Result {
	if err := checkLease(l); err != nil {
		return command.Result{Err: err}
	}
	policy, err := groups.PolicyOf(b.Writes, l.Group)
	b.OK(err)
	g := granter{Lease: l, batch: b, ordered: l.Ordered || policy.FIFO, maxAttempts: policy.MaxRetries + 1}
	if l.MaxAttempts > 0 {
		g.maxAttempts = min(g.maxAttempts, l.MaxAttempts)
	}
	if g.repeat() {
		return g.result
	}

	g.result.Grant.Token = nanos.Millis(b.Now)
	for _, claim := range l.Claims {
		if q := edit(b, l.Group, claim.Queue); q != nil {
			g.result.Grant.Token = max(g.result.Grant.Token, q.Token+1)
		}
	}
	for i := range l.Claims {
		g.grant(&l.Claims[i])
	}
	g.remember()
	return g.result
}

func checkLease(l *command.Lease) error {
	for _, claim := range l.Claims {
		if topic := claim.Queue.Topic; topic != l.Topic && topic != transport.RetryPrefix+l.Group {
			return fmt.Errorf("%w lease on %q: it claims messages of %q", command.ErrInvalid, l.Topic, topic)
		}
		next := claim.From
		for _, offset := range claim.New {
			if offset < next || offset >= claim.Until {
				return fmt.Errorf("%w lease on %q: the offset %d is out of order", command.ErrInvalid, l.Topic, offset)
			}
			next = offset + 1
		}
	}
	return checkInvisibility(l.Invisible)
}

func checkInvisibility(d time.Duration) error {
	if d < 0 || d > command.MaxInvisibility {
		return fmt.Errorf("%w invisible time %s: give 0 to %s", command.ErrInvalid, d, command.MaxInvisibility)
	}
	return nil
}

// edit returns nil if the queue does not exist, or the group does not receive it.
func edit(b *messages.Batch, group string, queue command.QueueID) *leases.Queue {
	ref, err := b.Resolve(queue)
	if err != nil {
		return nil
	}
	return leases.Edit(b.Batch, store.GroupQueue{Group: group, QueueRef: ref})
}

func (g *granter) grant(claim *command.Claim) {
	q := edit(g.batch, g.Group, claim.Queue)
	if q == nil {
		return
	}
	defer q.Save()
	if claim.Queue.Topic == transport.RetryPrefix+g.Group {
		g.grantDue(q, claim, g.Topic) // retries have lost their place in any order
		return
	}
	if !g.ordered || g.allDue(q) {
		g.grantDue(q, claim, "")
	}
	if !g.ordered || q.Open == 0 {
		g.grantNew(q, claim)
	}
	q.SkipClosedDeadlines()
}

func (g *granter) allDue(q *leases.Queue) bool {
	first, err := leases.DueInOrder(g.batch.Writes, q.ID, q.Cursor, g.batch.Now, 1)
	return g.batch.OK(err) && len(first) > 0
}

func (g *granter) grantDue(q *leases.Queue, claim *command.Claim, origin string) {
	for _, offset := range claim.Due {
		old, found := q.Find(offset)
		if !found || old.Deadline > g.batch.Now || old.Origin != origin || old.Token == g.result.Grant.Token {
			continue
		}
		g.result.Count++
		if old.Token != 0 && (old.Last || old.Attempt >= g.maxAttempts) {
			if !expire(g.batch, q, old) && g.ordered {
				return
			}
			continue
		}
		if old.Token != 0 {
			q.Redelivered++
		}
		q.Replace(old, g.handOut(q, claim.Queue, old))
	}
}

func (g *granter) grantNew(q *leases.Queue, claim *command.Claim) {
	bounds := g.batch.Bounds.Get(q.ID.QueueRef)
	current := claim.From == max(q.Next, bounds.Min) && claim.From < claim.Until && claim.Until <= bounds.Max
	if !current || q.Open+int64(len(claim.New)) > command.MaxOpenLeases {
		return
	}
	for _, offset := range claim.New {
		q.Add(g.handOut(q, claim.Queue, leases.Lease{Offset: offset}))
	}
	q.Advance(claim.Until)
	g.result.Count += int(claim.Until - claim.From)
}

// handOut returns a lease as it is for its next attempt, and adds it to the grant.
func (g *granter) handOut(q *leases.Queue, queue command.QueueID, l leases.Lease) leases.Lease {
	l.Attempt++
	l.Since = g.batch.Now
	l.Token, l.Last = g.result.Grant.Token, l.Attempt >= g.maxAttempts
	q.Token = l.Token
	return g.hide(queue, l)
}

func (g *granter) hide(queue command.QueueID, l leases.Lease) leases.Lease {
	l.Deadline, l.Holder = g.batch.Now+int64(g.Invisible), g.Holder
	g.result.Grant.Messages = append(g.result.Grant.Messages, command.Leased{Queue: queue, Offset: l.Offset, Attempt: l.Attempt})
	return l
}
