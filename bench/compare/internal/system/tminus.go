package system

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rig"
)

func (t Tools) tminus() string { return cmp.Or(t.TminusBinary, filepath.Join(t.Bin, "tminus")) }

func buildTminus(ctx context.Context, tools Tools) error {
	if tools.TminusBinary != "" {
		return nil
	}
	_, err := output(ctx, tools.Root, []string{"CGO_ENABLED=0"}, "go", "build", "-o", tools.tminus(), "./cmd/tminus")
	return err
}

// StartTminusNodes is for the runs that look inside tminus's cluster. settings are
// lines of broker.conf. The caller closes the cluster.
func StartTminusNodes(ctx context.Context, tools Tools, dir string, settings ...string) (*rig.Cluster, error) {
	conf := strings.Join(append(settings, tools.TminusConf...), "\n")
	nodes, err := rig.New(rig.Options{Binary: tools.tminus(), Dir: dir, Conf: conf})
	if err != nil {
		return nil, err
	}
	if err := nodes.Start(ctx); err != nil {
		return nil, errors.Join(err, nodes.Close())
	}
	return nodes, nil
}

// OfTminusNodes describes nodes that are running.
func OfTminusNodes(ctx context.Context, tools Tools, nodes *rig.Cluster) *Cluster {
	c := &Cluster{Broker: load.Remoting{NameServers: nodes.Addrs(), Form: tools.Form}, Stop: nodes.Close}
	if tools.TminusBinary == "" {
		c.Version, _ = output(ctx, tools.Root, nil, "git", "describe", "--always", "--dirty") // a download has no history
	}
	for _, n := range nodes.Nodes {
		c.PIDs = append(c.PIDs, n.PID())
	}
	c.Leader = func(ctx context.Context) (int, error) {
		leader, err := nodes.Leader(ctx)
		if err != nil {
			return 0, err
		}
		return leader.Index, nil
	}
	return c
}

func startTminus(ctx context.Context, tools Tools, dir string) (*Cluster, error) {
	nodes, err := StartTminusNodes(ctx, tools, dir)
	if err != nil {
		return nil, err
	}
	return OfTminusNodes(ctx, tools, nodes), nil
}
