package forward

import (
	"net"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/internal/filelimit"
)

// relayShare counts other nodes' relays against their share of the limit on open files.
type relayShare struct {
	*semaphore.Weighted
	refusals *filelimit.Log
}

func newRelayShare(logger *zap.Logger) relayShare {
	files := filelimit.Current()
	cause := files.Exhausted(files.Relays, "relays from other nodes")
	return relayShare{semaphore.NewWeighted(int64(files.Relays)), filelimit.NewLog(logger, "refused a relay", cause)}
}

// admit closes the socket if there is no room for it.
func (r relayShare) admit(socket net.Conn) bool {
	if r.TryAcquire(1) {
		return true
	}
	r.refusals.Add(socket.RemoteAddr())
	_ = socket.Close() // it carried nothing
	return false
}
