package consume

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// leaseTime is how long a lock is trusted, from when it was asked for. The
	// broker keeps it twice as long, which leaves a handler time to stop.
	leaseTime     = 30 * time.Second
	renewInterval = 10 * time.Second
)

// lease is an orderly reader's hold on its queue. The nil lease, of a reader
// that needs none, is always valid.
type lease struct {
	reader  *reader
	ctx     context.Context // ends when the lock is lost or released
	end     context.CancelFunc
	renewed atomic.Pointer[time.Time]
	kept    chan struct{} // closed when renewal has stopped
}

// lock waits for the queue's lock and keeps renewing it. If ctx ends first,
// the lease is not valid. Either way the caller releases it.
func (r *reader) lock(ctx context.Context) *lease {
	l := &lease{reader: r, kept: make(chan struct{})}
	l.ctx, l.end = context.WithCancel(context.WithoutCancel(ctx))
	for refusals := 0; ctx.Err() == nil; refusals++ {
		granted, err := l.renew()
		if granted {
			go l.keep()
			return l
		}
		r.report(ctx, "cannot lock a queue", err)
		ctxtime.Sleep(ctx, outcome.Backoff(refusals, 50*time.Millisecond, time.Second))
	}
	l.end()
	close(l.kept)
	return l
}

// valid reads the clock itself: after the process was paused, a handler could
// otherwise start before the goroutine that renews has noticed.
func (l *lease) valid() bool {
	return l == nil || l.ctx.Err() == nil && time.Since(*l.renewed.Load()) < leaseTime
}

// keep renews the lock until it is lost or released.
func (l *lease) keep() {
	defer close(l.kept)
	expiry := time.AfterFunc(leaseTime-time.Since(*l.renewed.Load()), l.end)
	defer expiry.Stop()
	for pause := renewInterval; ctxtime.Sleep(l.ctx, pause) && l.valid(); {
		granted, err := l.renew()
		if err != nil {
			l.reader.report(l.ctx, "cannot renew the lock on a queue", err)
			pause = time.Second
			continue
		}
		if !granted {
			break
		}
		expiry.Reset(leaseTime - time.Since(*l.renewed.Load()))
		pause = renewInterval
	}
	l.end()
}

// renew asks for the lock. It is never cut short, or the request could land
// after the one that unlocks.
func (l *lease) renew() (granted bool, err error) {
	asked := time.Now()
	reply, err := l.reader.do(context.WithoutCancel(l.ctx), l.request(remoting.RequestLockQueues))
	var locks remoting.GrantedLocks
	if err == nil {
		err = remoting.DecodeReply(reply, &locks)
	}
	granted = slices.Contains(locks.Queues, l.reader.queue)
	if granted {
		l.renewed.Store(&asked)
	}
	return granted, err
}

// release gives up the lock, also one that may have been granted with its reply lost.
func (l *lease) release() {
	l.end()
	<-l.kept
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), bestEffortLimit)
	defer cancel()
	_, _ = l.reader.session.Do(ctx, l.request(remoting.RequestUnlockQueues)) // at worst the lock runs out
}

func (l *lease) request(code transport.Code) link.Request {
	r := l.reader
	body := remoting.EncodeBody(remoting.QueueLocks{Group: r.Group, ClientID: r.id, Queues: []remoting.Queue{r.queue}})
	return link.Request{Broker: r.queue.Broker, Frame: remoting.NewRequest(code, nil, body)}
}
