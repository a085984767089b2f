package trial

import (
	"context"

	"github.com/tminusmq/tminus/jepsen/internal/leaseload"
	"github.com/tminusmq/tminus/jepsen/internal/workload"
)

// clients are the workloads that load one Raft group.
type clients struct {
	remoting *workload.Workload
	leases   *leaseload.Workload // spans all Raft groups, and writes to the first one's history
}

func (c clients) waitProgress(ctx context.Context) error {
	if err := c.remoting.WaitProgress(ctx); err != nil {
		return err
	}
	return c.leases.WaitProgress(ctx)
}

func (c clients) stopProducers() {
	c.remoting.StopProducers()
	c.leases.StopProducers()
}

func (c clients) stop() {
	c.remoting.Stop()
	c.leases.Stop()
}
