package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

// completionTimeout is how long the Tab key waits for a cluster that is away.
const completionTimeout = 2 * time.Second

// nameSource lists the names that an argument can have.
type nameSource func(context.Context, *client.Client) ([]string, error)

func topicNames(ctx context.Context, c *client.Client) (names []string, err error) {
	topics, err := c.Topics(ctx)
	for _, t := range topics {
		names = append(names, t.Name)
	}
	return names, err
}

func groupNames(ctx context.Context, c *client.Client) (names []string, err error) {
	groups, err := c.Groups(ctx)
	for _, g := range groups {
		names = append(names, g.Name)
	}
	return names, err
}

func nodeIDs(ctx context.Context, c *client.Client) (ids []string, err error) {
	status, err := c.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range status.Nodes {
		ids = append(ids, node.ID)
	}
	return ids, nil
}

// The usage line of a command names its arguments, and so says how to complete them.
var (
	argumentSources = map[string]nameSource{"TOPIC": topicNames, "GROUP": groupNames, "NODE": nodeIDs}
	flagSources     = map[string]nameSource{"topic": topicNames, "group": groupNames}
)

// addCompletion makes cmd, and the commands under it, complete names from the cluster.
func addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		addCompletion(child)
	}
	if cmd.HasSubCommands() || cmd.Flag("server") == nil || cmd.ValidArgsFunction != nil {
		return
	}
	arguments := strings.Fields(strings.NewReplacer("[flags]", "", "[", "", "]", "").Replace(cmd.Use))[1:]
	cmd.ValidArgsFunction = func(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(given) >= len(arguments) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		} else if arguments[len(given)] == "FILE" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return argumentSources[arguments[len(given)]].complete(cmd, given, prefix)
	}
	for name, source := range flagSources {
		if cmd.Flag(name) != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, source.complete))
		}
	}
}

// complete offers the names that start with prefix. It has nowhere to report an
// error, so it then offers none.
func (source nameSource) complete(cmd *cobra.Command, _ []string, prefix string) (offers []string, _ cobra.ShellCompDirective) {
	if source == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	servers := serverFlag{list: cmd.Flag("server").Value.String()}
	_ = servers.callWithin(cmd, completionTimeout, func(ctx context.Context, c *client.Client) error {
		names, err := source(ctx, c)
		for _, name := range names {
			if strings.HasPrefix(name, prefix) && (prefix != "" || !isInternal(name)) {
				offers = append(offers, printable(name))
			}
		}
		return err
	})
	return offers, cobra.ShellCompDirectiveNoFileComp
}
