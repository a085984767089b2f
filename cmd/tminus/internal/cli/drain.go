package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// routePollTime outlasts the 30 s after which stock clients ask for routes again.
const routePollTime = 35 * time.Second

func newDrainCommand() *cobra.Command {
	var cancel bool
	wait := durationFlag(routePollTime)
	cmd := &cobra.Command{
		Use:   "drain HOST:PORT",
		Short: "Move leadership and clients away from a node, before you stop it",
		Long: `Take a node out of routes and out of leadership, and wait until stock clients
have asked for routes again. The node goes on relaying for them meanwhile.

It stays drained until it is restarted, or until "tminus drain --cancel".`,
		Example: "  tminus drain node2:9876 && systemctl restart tminus",
		Args:    takes("HOST:PORT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, node := cmd.Context(), args[0]
			if cancel {
				if err := setDraining(ctx, node, false); err != nil {
					return err
				}
				return confirm(cmd, done{"in service", node}, "%s is back in service", node)
			}
			if err := drain(ctx, node); err != nil {
				return err
			}
			if err := confirm(cmd, done{"draining", node}, "%s is out of the routes; waiting %s for clients to notice", node, time.Duration(wait)); err != nil {
				return err
			}
			if !ctxtime.Sleep(ctx, time.Duration(wait)) {
				return errors.New("interrupted; the node is still draining, and clients may still be using it")
			}
			return confirm(cmd, done{"drained", node}, "%s can be stopped", node)
		},
	}
	cmd.Flags().BoolVar(&cancel, "cancel", false, "put the node back into service")
	cmd.Flags().Var(&wait, "wait", "how long clients take to ask for routes again")
	addJSONFlag(cmd)
	return cmd
}

func setDraining(ctx context.Context, node string, draining bool) error {
	_, err := callNode(ctx, node, remoting.NewRequest(remoting.RequestDrain, &remoting.DrainHeader{Cancel: !draining}, nil))
	return err
}

// drain returns once another node leads.
func drain(ctx context.Context, node string) error {
	// In a rolling restart, the node may not have seen the last one come back yet.
	if err := awaitStatus(ctx, node, checkMajorityWithout); err != nil {
		return err
	}
	if err := setDraining(ctx, node, true); err != nil {
		return err
	}
	return awaitStatus(ctx, node, func(s transport.Status) error {
		if !s.Ready || s.LeaderID == s.NodeID {
			return errors.New("the node is draining, but no other has taken over as leader")
		}
		return nil
	})
}

// checkMajorityWithout says why the cluster cannot do without the node whose status this is.
func checkMajorityWithout(s transport.Status) error {
	voters := slices.DeleteFunc(slices.Clone(s.Nodes), func(n transport.NodeStatus) bool { return n.Role == transport.RoleLearner })
	var staying int
	for _, n := range voters {
		if n.ID != s.NodeID && n.Reachable && !n.Draining {
			staying++
		}
	}
	if staying <= len(voters)/2 {
		return fmt.Errorf("not drained: without this node, %d of %d voters would be in service, which is no majority",
			staying, len(voters))
	}
	return nil
}
