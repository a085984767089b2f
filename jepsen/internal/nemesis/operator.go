package nemesis

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tminusmq/tminus/internal/rig"
)

// Reinstall stops a node in good order, and starts it with another binary.
func Reinstall(node int, binary string) *Fault {
	choose := func(s *strike) []*rig.Node {
		s.Cluster.Nodes[node].Binary = binary
		return s.Cluster.Nodes[node : node+1]
	}
	return &Fault{fmt.Sprintf("install-%s-on-n%d", filepath.Base(binary), node+1), takesNodes, on(choose, stop)}
}

// Operate puts what an operator does, or looks at, among the faults.
func Operate(name string, do func(context.Context, *rig.Cluster) error) *Fault {
	return &Fault{name, needsMajority, func(ctx context.Context, s *strike) error {
		s.landed("done")
		return do(ctx, s.Cluster)
	}}
}
