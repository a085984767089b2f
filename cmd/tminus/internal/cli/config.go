package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// nodeTimeout is how long one node has to answer before the next is asked.
const nodeTimeout = 3 * time.Second

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [KEY]",
		Short: "Show or change the settings",
		Long: `Show the settings in force and where each came from, or the value of one.

A value is the default, or from the file, the environment or a flag, or "live" if
it was changed on the running cluster. The settings of a node are those of the
first in --server that answers.`,
		Example: `  tminus config
  tminus config get messageDelayLevel
  tminus config --server node2:9876 --json`,
		Args: takes("[KEY]"),
	}
	servers := addServerFlag(cmd)
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return showSettings(cmd, servers, args) }
	cmd.AddCommand(&cobra.Command{
		Use:     "get [KEY]",
		Short:   "Show the value of a setting, or all settings",
		Example: "  tminus config get messageDelayLevel",
		Args:    cmd.Args,
		RunE:    cmd.RunE,
	})
	cmd.AddCommand(&cobra.Command{
		Use:   "set KEY VALUE",
		Short: "Change a setting of the cluster, at once and for good",
		Example: `  tminus config set messageDelayLevel "1s 5s 30s 10m 1h 1d"
  tminus config set fileReservedTime 7d`,
		Args: takes("KEY", "VALUE"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			if err := c.SetConfig(ctx, client.Setting{Name: args[0], Value: args[1]}); err != nil {
				return err
			}
			changed := transport.Setting{Name: args[0], Value: args[1], Source: transport.SourceLive, Replicated: true}
			return confirm(cmd, changed, "%s=%s", changed.Name, changed.Value)
		}),
	})
	return cmd
}

func showSettings(cmd *cobra.Command, servers *serverFlag, args []string) error {
	all, err := askSettings(cmd.Context(), servers.addresses())
	if err != nil {
		return err
	}
	if all.Warning != "" {
		cmd.PrintErrln("tminus:", printable(all.Warning))
	}
	if len(args) == 0 {
		return showAll(cmd, all.Settings, describeSettings)
	}
	i := slices.IndexFunc(all.Settings, func(s transport.Setting) bool { return s.Name == args[0] })
	if i < 0 {
		return fmt.Errorf(`there is no setting %q; "tminus config" lists them`, args[0])
	}
	return show(cmd, all.Settings[i], func(p *page, s transport.Setting) {
		if s.Value != "" {
			p.row(s.Value)
		}
	})
}

func askSettings(ctx context.Context, nodes []string) (all transport.Settings, err error) {
	if len(nodes) == 0 {
		return all, usagef("--server names no node")
	}
	var failures []error
	for _, node := range nodes {
		asking, cancel := context.WithTimeout(ctx, nodeTimeout)
		reply, err := callNode(asking, node, remoting.NewRequest(remoting.RequestSettings, nil, nil))
		cancel()
		if err == nil {
			err = reply.DecodeBody(&all)
			return all, err
		}
		failures = append(failures, err)
	}
	return all, fmt.Errorf("no node in --server gave its settings: %w", errors.Join(failures...))
}

func describeSettings(p *page, settings []transport.Setting) {
	p.row("SETTING", "OF", "SOURCE", "VALUE")
	for _, s := range settings {
		scope := "node"
		if s.Replicated {
			scope = "cluster"
		}
		p.row(s.Name, scope, string(s.Source), s.Value)
	}
}
