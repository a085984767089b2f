// Package consume runs one member of a consumer group.
//
// The consumer's own goroutine sends heartbeats and works out which queues are
// its share. Each of those has a reader, which pulls into a window, hands the
// messages to the handler, and commits the offset of the oldest one that is
// not finished. A message is finished when the handler has accepted it, or the
// broker has taken it back for a retry or as a dead letter. So whenever a
// reader stops, cleanly or not, its successor skips nothing.
package consume

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// rebalanceInterval catches new queues, and notices that were lost.
	rebalanceInterval = 5 * time.Second
	// requestLimit bounds one request with its retries. It spans an election.
	requestLimit = 5 * time.Second
	// bestEffortLimit bounds the requests whose loss only makes others wait.
	bestEffortLimit = 2 * time.Second
	// warnInterval is how often trouble that lasts is logged.
	warnInterval = 10 * time.Second
)

type consumer struct {
	Config
	id            string
	subscriptions []remoting.Subscription
	session       *link.Session
	offsets       offsetStore
	slots         chan struct{}           // holds a token for each running handler
	abort         context.CancelCauseFunc // stops the consumer with an error

	wake       chan struct{} // asks for a rebalance
	reconnects atomic.Int64  // counts connections that opened or ended
	warnedAt   atomic.Int64  // when trouble was last logged, in Unix nanoseconds
	running    sync.WaitGroup

	// The consumer's own goroutine owns these.
	readers       map[remoting.Queue]*reader   // the latest of each queue, perhaps stopped
	routes        map[string]*link.Route       // the latest of each topic; empty if it does not exist
	initialQueues map[remoting.Queue]bool      // the queues that existed at the start
	heartbeats    map[string]acceptedHeartbeat // by broker name
	checked       map[string]bool              // topics whose filter the broker has accepted
}

// fatal is an error that no retry can fix, as the cause of a context's end.
type fatal struct{ error }

// Run consumes until ctx ends, then lets running handlers finish and commits.
func Run(ctx context.Context, network *link.Network, config Config) error {
	if err := config.check(); err != nil {
		return outcome.Refuse(outcome.ErrInvalid, "%w", err)
	}
	c := newConsumer(config)
	c.session = network.NewSession(link.Events{Request: c.onRequest, Connection: c.onConnection})
	defer c.session.Close()
	c.offsets = brokerOffsets{c.session, c.Group}
	if c.Broadcast {
		var err error
		if c.offsets, err = openFileOffsets(c.OffsetFile); err != nil {
			return outcome.Refuse(outcome.ErrInvalid, "%w", err)
		}
	}
	ctx, c.abort = context.WithCancelCause(ctx)
	defer c.abort(nil)

	c.coordinate(ctx)
	c.drain(context.WithoutCancel(ctx))
	if cause, ok := errors.AsType[fatal](context.Cause(ctx)); ok {
		return cause.error
	}
	for _, r := range c.readers {
		if r.err != nil && !r.revoked {
			return fmt.Errorf("the last offsets were not committed, so some messages may come again: %w", r.err)
		}
	}
	return nil
}

func newConsumer(config Config) *consumer {
	host, _ := os.Hostname() // only a courtesy to operators; the random part makes the id unique
	c := &consumer{
		Config:        config,
		id:            fmt.Sprintf("%s@%d#%s", host, os.Getpid(), rand.Text()[:10]),
		slots:         make(chan struct{}, config.Concurrency),
		wake:          make(chan struct{}, 1),
		readers:       map[remoting.Queue]*reader{},
		routes:        map[string]*link.Route{},
		initialQueues: map[remoting.Queue]bool{},
		heartbeats:    map[string]acceptedHeartbeat{},
		checked:       map[string]bool{},
	}
	c.Logger = c.Logger.With("group", c.Group)
	version := time.Now().UnixMilli()
	for _, s := range config.Subscriptions {
		c.subscriptions = append(c.subscriptions, s.wire(version))
	}
	if !c.Broadcast {
		c.subscriptions = append(c.subscriptions, Subscription{Topic: c.retryTopic()}.wire(version))
	}
	return c
}

// coordinate keeps the readers in step with the group until ctx ends.
func (c *consumer) coordinate(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		pause := rebalanceInterval
		if complete, err := c.rebalance(ctx); err != nil || !complete {
			// A consumer that has joined outlasts a denial: a new broker name may lack its user for a while.
			if errors.Is(err, link.ErrDenied) && len(c.readers)+len(c.heartbeats) == 0 {
				err = fatal{err}
			}
			c.report(ctx, "cannot divide the queues", err)
			pause = outcome.Backoff(failures, 50*time.Millisecond, 500*time.Millisecond)
			failures++
		} else {
			failures = 0
		}
		select {
		case <-c.wake:
			ctxtime.Sleep(ctx, 10*time.Millisecond) // a server that drops each connection must not make us spin
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// drain waits for the readers, and only then leaves the group: the others
// take the queues as soon as they hear of it, and must find the offsets there.
func (c *consumer) drain(ctx context.Context) {
	c.running.Wait()
	ctx, cancel := context.WithTimeout(ctx, bestEffortLimit)
	defer cancel()
	for broker := range c.heartbeats {
		frame := remoting.NewRequest(remoting.RequestUnregister, &remoting.UnregisterHeader{ClientID: c.id, Group: c.Group}, nil)
		_, _ = c.session.Try(ctx, link.Request{Broker: broker, Frame: frame}) // closing the connections says the same
	}
}

func (c *consumer) onRequest(f *remoting.Frame) {
	if f.Code == remoting.RequestMembersChanged && !f.IsReply() {
		c.rebalanceSoon()
	}
}

// onConnection renews the membership, which a broker ties to a connection.
func (c *consumer) onConnection() {
	c.reconnects.Add(1)
	c.rebalanceSoon()
}

func (c *consumer) rebalanceSoon() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// do carries out a request within requestLimit.
func (c *consumer) do(ctx context.Context, request link.Request) (*remoting.Frame, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	return c.session.Do(ctx, request)
}

// report deals with an error that the caller will meet with another try. It
// stops the consumer if no retry can help, and otherwise logs now and then.
func (c *consumer) report(ctx context.Context, what string, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	if c.StopIfDenied && errors.Is(err, link.ErrDenied) {
		err = fatal{err}
	}
	if _, isFatal := errors.AsType[fatal](err); isFatal {
		c.abort(err)
		return
	}
	now, last := time.Now().UnixNano(), c.warnedAt.Load()
	if now-last > int64(warnInterval) && c.warnedAt.CompareAndSwap(last, now) {
		c.Logger.Warn(what+"; still trying", "error", err)
	}
}
