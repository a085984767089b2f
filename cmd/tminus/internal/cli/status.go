package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the nodes, the leader and the delayed messages of each level",
		Long: `Show the nodes, the leader and the delayed messages of each level.

This is the leader's view or, if no leader answers, another node's.`,
		Example: `  tminus status
  tminus status --server node1:9876 --json`,
		Args: takes(),
	}
	addJSONFlag(cmd)
	cmd.RunE = addServerFlag(cmd).run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
		status, err := c.Status(ctx)
		if err != nil {
			return err
		}
		return show(cmd, status, describeStatus)
	})
	return cmd
}

func describeStatus(p *page, s *transport.Status) {
	p.row(headline(s))
	row := func(broker string, cells ...string) {
		if len(s.Brokers) > 1 {
			cells = append([]string{broker}, cells...)
		}
		p.row(cells...)
	}
	if len(s.Nodes) > 0 {
		p.gap()
		row("BROKER", "ADDRESS", "ROLE", "STATE", "APPLIED", "ID", "RELEASE")
	}
	for _, node := range s.Nodes {
		state := "up"
		if !node.Reachable {
			state = "unreachable"
		} else if node.Draining {
			state = "draining"
		}
		row(node.Broker, node.Address, string(node.Role), state, number(node.AppliedIndex), node.ID, releaseOf(node))
	}
	p.gap()
	p.line("%s", describeVersion(s))
	p.gap()
	describeBacklog(p, backlogOf(s))
	if len(s.Warnings) > 0 {
		p.gap()
	}
	for _, warning := range s.Warnings {
		p.line("Warning: %s", warning)
	}
}

func releaseOf(node transport.NodeStatus) string {
	switch {
	case !node.Reachable:
		return ""
	case node.LowestVersion == node.HighestVersion:
		return fmt.Sprintf("%s (version %d)", node.Release, node.HighestVersion)
	}
	return fmt.Sprintf("%s (versions %d to %d)", node.Release, node.LowestVersion, node.HighestVersion)
}

// describeVersion says which version is active, and what keeps it from a higher one.
func describeVersion(s *transport.Status) string {
	text := fmt.Sprintf("Version %d is active", s.Version)
	switch {
	case s.VersionLimit != 0 && s.VersionLimit <= s.Version:
		return text + ", and maxActiveVersion holds it there."
	case slices.ContainsFunc(s.Nodes, func(n transport.NodeStatus) bool { return n.HighestVersion > s.Version }):
		return text + ". It rises when every node is up and supports a higher one."
	}
	return text + "."
}

// headline says whether the cluster works, and which node says so.
func headline(s *transport.Status) string {
	address := func(id string) string {
		for _, node := range s.Nodes {
			if node.ID == id && node.Address != "" {
				return node.Address
			}
		}
		return "node " + id
	}
	switch {
	case len(s.Brokers) > 1:
		states := make([]string, len(s.Brokers))
		for i, b := range s.Brokers {
			states[i] = b.Name + " is " + string(b.Mode)
			if !b.Up {
				states[i] = b.Name + " is down"
			}
		}
		return fmt.Sprintf("The cluster has %d Raft groups: %s.", len(states), strings.Join(states, ", "))
	case s.ClusterID == "":
		return fmt.Sprintf("Not ready: %s is not in a cluster yet.", address(s.NodeID))
	case s.LeaderID == "":
		return fmt.Sprintf("Cluster %s is not ready: it has no leader, says %s.", s.ClusterID, address(s.NodeID))
	}
	state := "is ready"
	if !s.Ready {
		state = "is not ready"
	}
	text := fmt.Sprintf("Cluster %s %s. The leader is %s", s.ClusterID, state, address(s.LeaderID))
	if s.NodeID != s.LeaderID {
		text += fmt.Sprintf(", says %s; it did not answer itself", address(s.NodeID))
	}
	return text + "."
}
