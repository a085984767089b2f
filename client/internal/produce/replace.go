package produce

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/remoting"
)

// cancelsAtOnce bounds the cancels that one batch has under way.
const cancelsAtOnce = 32

// replacement is the part of a replacing send that concerns other Raft groups.
//
// A Raft group replaces in one step what it holds itself, and sends that replace one
// key all choose the same group. But the old message may be elsewhere: it was
// sent without Replace, or before the groups changed. It is cancelled first. The
// other way round, two replacements could cancel each other and leave none.
type replacement struct {
	mu        sync.Mutex // guards cancelled while cancels are under way
	cancelled map[keyAt]int
}

type keyAt struct{ key, broker string }

func (r *replacement) total() (count int) {
	for _, n := range r.cancelled {
		count += n
	}
	return count
}

// cancelElsewhere cancels the request's keys in every Raft group but the one it goes to.
func (a *attempts) cancelElsewhere(ctx context.Context) error {
	list, err := a.session.BrokersWithMessages(ctx)
	if err != nil {
		return err
	} else if len(list.Down) > 0 {
		return outcome.Mark(fmt.Errorf("the broker %q is down, and may hold the message to replace", list.Down[0]), outcome.ErrUnavailable)
	}
	var due []keyAt
	for _, broker := range list.Up {
		for _, key := range a.request.ReplaceKeys {
			if _, done := a.cancelled[keyAt{key, broker}]; !done && broker != a.queue.Broker {
				due = append(due, keyAt{key, broker})
			}
		}
	}
	if a.cancelled == nil {
		a.cancelled = map[keyAt]int{}
	}
	failures := make([]error, len(due))
	var cancels errgroup.Group
	cancels.SetLimit(cancelsAtOnce)
	for i, at := range due {
		cancels.Go(func() error {
			failures[i] = a.cancel(ctx, at)
			return failures[i]
		})
	}
	err = cancels.Wait()
	if outcome.IsAmbiguous(errors.Join(failures...)) {
		return outcome.MarkAmbiguous(err)
	}
	return err
}

func (a *attempts) cancel(ctx context.Context, at keyAt) error {
	header := &remoting.AmendHeader{
		Selector: remoting.Selector{Topic: a.request.header.Topic, Key: at.key}, IdempotencyKey: compose.CancelAttempt(at.key, a.request.IdempotencyKey),
	}
	var answer remoting.AmendReply
	reply, err := a.session.Try(ctx, link.Request{Broker: at.broker, Frame: remoting.NewRequest(remoting.RequestCancel, header, nil), Changes: true})
	if err == nil {
		err = reply.Decode(&answer)
	}
	if err != nil && !errors.Is(err, outcome.ErrNotFound) {
		return fmt.Errorf("cancel the key %.60q on the broker %q: %w", at.key, at.broker, err)
	}
	a.replacement.mu.Lock()
	defer a.replacement.mu.Unlock()
	a.cancelled[at] = int(answer.Changed)
	return nil
}
