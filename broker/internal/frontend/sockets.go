package frontend

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/tminusmq/tminus/internal/filelimit"
)

const acceptRetryDelay = 50 * time.Millisecond

// socketShare counts one kind of socket against its share of the limit on open files.
type socketShare struct {
	*semaphore.Weighted
	refusals *filelimit.Log
}

func newRelayShare(files filelimit.Shares, logger *zap.Logger) socketShare {
	cause := files.Exhausted(files.Relays, "relays for followers' clients")
	return socketShare{semaphore.NewWeighted(int64(files.Relays)), filelimit.NewLog(logger, "refused a relay", cause)}
}

// acceptClients closes a surplus connection before it accepts the next, so a
// flood of them takes one descriptor.
func (f *Frontend) acceptClients(ctx context.Context, listener net.Listener) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	f.accept(ctx, listener, func(socket net.Conn) {
		slot := f.clients.take(ctx, socket)
		if slot == nil {
			_ = socket.Close() // it carried nothing
			return
		}
		sessions.Go(func() {
			defer f.clients.free(slot)
			f.serveClient(ctx, slot)
		})
	})
}

func (f *Frontend) acceptRelays(ctx context.Context, listener net.Listener) {
	var relays sync.WaitGroup
	defer relays.Wait()
	f.accept(ctx, listener, func(socket net.Conn) {
		if !f.relays.TryAcquire(1) {
			f.relays.refusals.Add(socket.RemoteAddr())
			relays.Go(func() { refuseRelay(socket) })
			return
		}
		relays.Go(func() {
			defer f.relays.Release(1)
			f.serveRelay(ctx, socket)
		})
	})
}

// accept passes on each connection until ctx ends.
func (f *Frontend) accept(ctx context.Context, listener net.Listener, take func(net.Conn)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	failures := rate.Sometimes{Interval: time.Second}
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			take(socket)
		case errors.Is(err, net.ErrClosed):
			return
		default: // such as when the whole machine is out of descriptors
			failures.Do(func() { f.logger.Warn("could not accept a connection", zap.Error(err)) })
			time.Sleep(acceptRetryDelay)
		}
	}
}
