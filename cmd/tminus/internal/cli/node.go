package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func newNodeCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "node",
		Short: "Change which nodes are in the cluster",
		Long: `A node is added by starting it with --join. One that comes back empty at the
same address replaces its predecessor by itself.`,
		Example: "  tminus node remove 5acd48de02fc",
	}, newNodeRemoveCommand)
}

func newNodeRemoveCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "remove [flags] NODE",
		Short: "Take a node out of the cluster for good",
		Long: `Take a node out of the cluster for good, whether it is running or dead.
NODE is an id that "tminus status" lists. It is refused if it would cost the majority.`,
		Example: "  tminus node remove 5acd48de02fc",
		Args:    takes("NODE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := removeNode(cmd.Context(), servers.addresses(), args[0]); err != nil {
				return err
			}
			return confirm(cmd, done{"removed", args[0]}, "removed %s; stop it if it is still running", args[0])
		},
	}
}

func removeNode(ctx context.Context, servers []string, id string) error {
	failures := []error{errors.New("no other node of the cluster answers")}
	servers = raftGroupOf(ctx, servers, id)
	for _, server := range servers {
		status, err := statusOf(ctx, server)
		if err != nil || status.NodeID == id && len(servers) > 1 { // it would not see itself go
			failures = append(failures, err)
			continue
		}
		if _, err := callNode(ctx, server, remoting.NewRequest(remoting.RequestRemoveNode, &remoting.RemoveNodeHeader{NodeID: id}, nil)); err != nil {
			return err
		}
		return awaitStatus(ctx, server, func(s transport.Status) error {
			if slices.ContainsFunc(s.Nodes, hasID(id)) {
				return errors.New("the node is marked for removal, but is still listed")
			}
			return nil
		})
	}
	return errors.Join(failures...)
}

// raftGroupOf returns the addresses of the Raft group that a node is in, which
// alone can remove it. With one group, or an unknown id, that is servers.
func raftGroupOf(ctx context.Context, servers []string, id string) []string {
	for _, server := range servers {
		status, err := statusOf(ctx, server)
		if err != nil {
			continue
		} else if len(status.Brokers) < 2 {
			break
		}
		for _, b := range status.Brokers {
			for _, address := range b.Addresses {
				if own, err := statusOf(ctx, address); err == nil && slices.ContainsFunc(own.Nodes, hasID(id)) {
					return b.Addresses
				} else if err == nil {
					break
				}
			}
		}
		break
	}
	return servers
}

func hasID(id string) func(transport.NodeStatus) bool {
	return func(n transport.NodeStatus) bool { return n.ID == id }
}
