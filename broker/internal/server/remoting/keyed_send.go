package remoting

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
)

const (
	// keyedSendTimeout is within what stock producers wait.
	keyedSendTimeout = 2 * time.Second

	// A connection is not read while it has so many keyed sends under way.
	maxKeyedSends = 256
	// maxKeyedBytes bounds those of all connections.
	maxKeyedBytes = 64 << 20
)

// keyedSends are a connection's sends that concern several Raft groups. Each takes more than one
// request, so they run beside the connection's session, and those that share a key run in order.
type keyedSends struct {
	slots   *semaphore.Weighted
	last    [64]chan struct{} // by a key's hash; closed when the latest such send has ended
	running sync.WaitGroup
}

// start is for the goroutine that reads.
func (k *keyedSends) start(key string, send func()) {
	if k.slots == nil {
		k.slots = semaphore.NewWeighted(maxKeyedSends)
	}
	_ = k.slots.Acquire(context.Background(), 1) // each holder has a timeout
	last := &k.last[xxhash.Sum64String(key)%uint64(len(k.last))]
	earlier, ended := *last, make(chan struct{})
	*last = ended
	k.running.Go(func() {
		defer k.slots.Release(1)
		defer close(ended)
		if earlier != nil {
			<-earlier
		}
		send()
	})
}

func (r *request) sendKeyed(s multigroup.KeyedSend) {
	r.session.CancelReservation() // it has sessions of its own
	size := int64(r.frame.Size())
	if !r.keyedBytes.TryAcquire(size) {
		r.refuse(forward.ErrBusy)
		return
	}
	ctx, cancel := context.WithTimeout(r.ctx, keyedSendTimeout)
	r.keyed.start(cmp.Or(s.Keys.Cancel, multigroup.ShardingKey(s.Keys)), func() {
		defer r.keyedBytes.Release(size)
		defer cancel()
		if reply, err := r.runKeyed(ctx, s); err != nil {
			r.deny(err)
		} else {
			asSendReply(r, reply)
		}
	})
}

func (r *request) runKeyed(ctx context.Context, s multigroup.KeyedSend) (core.SendReply, error) {
	// A producer ends a transaction where it began it.
	if s.Keys.Cancel == "" && !s.OpensTransaction() {
		route, err := core.RouteOnDemand.Do(ctx, r.Core, r.signature, s.Queue.Topic)
		if err != nil {
			return core.SendReply{}, err
		}
		if broker, queue := multigroup.ChooseQueue(route, multigroup.ShardingKey(s.Keys), true); broker != s.Broker {
			s.Broker, s.Queue.ID, s.CreateQueues = broker, queue, 0
		}
	}
	return s.Run(ctx, r.Forwarder.NewCaller(ctx, forward.CallerConfig{
		Address: r.client.Address, Envelope: core.Envelope{Signature: r.signature}, Cluster: r.Cluster,
	}))
}
