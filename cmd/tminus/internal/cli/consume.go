package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
)

type consumeCommand struct {
	servers *serverFlag
	group   string
	tags    []string
	filter  string
	from    string
	count   int
	idle    durationFlag
	orderly bool
	json    bool
}

func newConsumeCommand() *cobra.Command {
	c := new(consumeCommand)
	cmd := &cobra.Command{
		Use:   "consume [flags] TOPIC",
		Short: "Print a topic's messages as they arrive",
		Long: `Print the messages that TOPIC holds, then wait for more until Ctrl-C.

Without --group this only watches, and takes nothing from any other consumer. With it,
the command is a member of that group: it gets a share of the queues, and goes on where
the group left off. The topic need not exist yet.

A user needs the right to consume the topic and, with --group, the right to that group.`,
		Example: `  tminus consume orders
  tminus consume --group billing --tag paid --json orders
  tminus consume --from last --filter "total > 100" --count 1 orders`,
		Args: takes("TOPIC"),
		RunE: c.run,
	}
	c.servers = addServerFlag(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&c.group, "group", "g", "", "consume as a member of `GROUP`, and commit what is printed")
	flags.StringArrayVarP(&c.tags, "tag", "t", nil, "only messages with this `TAG`; may be repeated")
	flags.StringVar(&c.filter, "filter", "", "only messages whose properties satisfy this `SQL92` condition")
	flags.StringVar(&c.from, "from", "first", "`WHERE` to start if no offset is committed: first, last or a time")
	flags.IntVarP(&c.count, "count", "n", 0, "stop after `N` messages")
	flags.Var(&c.idle, "idle", "stop when no message has come for this long")
	flags.BoolVar(&c.orderly, "orderly", false, "lock the queues, as the members of an orderly group must")
	flags.BoolVar(&c.json, "json", false, "write JSON lines")
	return cmd
}

func (c *consumeCommand) run(cmd *cobra.Command, args []string) error {
	options, err := c.options(cmd)
	if err = cmp.Or(transport.CheckTopic(args[0]), err); err != nil {
		return usageError{err}
	}
	cluster, err := c.servers.connect(cmd)
	if err != nil {
		return err
	}
	defer cluster.Close()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	if err := awaitServer(ctx, cluster); err != nil {
		return err
	}

	p := &messagePrinter{out: cmd.OutOrStdout(), json: c.json, limit: c.count, stop: stop, idleLimit: time.Duration(c.idle)}
	if c.idle > 0 {
		p.idle = time.AfterFunc(p.idleLimit, stop)
	}
	err = cluster.Consume(ctx, args[0], cmp.Or(c.group, transport.WatchGroup), p.handle, options...)
	return cmp.Or(p.err, err)
}

func (c *consumeCommand) options(cmd *cobra.Command) ([]client.ConsumeOption, error) {
	options := []client.ConsumeOption{client.Concurrency(1), client.StopIfDenied()}
	if !cmd.Flag("group").Changed {
		options = append(options, client.Broadcast(""))
	} else if err := transport.CheckGroup(c.group); err != nil {
		return nil, err
	}
	if c.orderly {
		options = append(options, client.Orderly())
	}
	switch hasSQL := cmd.Flag("filter").Changed; {
	case c.count < 1 && cmd.Flag("count").Changed:
		return nil, errors.New("--count must be 1 or more; leave it out to go on for ever")
	case hasSQL && len(c.tags) > 0:
		return nil, errors.New("give --tag or --filter, not both; a filter can say TAGS = 'name'")
	case hasSQL:
		options = append(options, client.MatchSQL(c.filter))
	case len(c.tags) > 0 && c.tags[0] != "*":
		tags := strings.Split(strings.Join(c.tags, "||"), "||") // RocketMQ's users write "a || b"
		for i := range tags {
			tags[i] = strings.TrimSpace(tags[i])
		}
		options = append(options, client.MatchTags(tags...))
	}
	switch c.from {
	case "first":
		return options, nil
	case "last":
		return append(options, client.FromLast()), nil
	}
	t, err := parseTime(c.from, time.Local)
	if err != nil {
		return nil, fmt.Errorf("--from takes first, last or a time: %w", err)
	}
	return append(options, client.FromTime(t)), nil
}

// awaitServer gives a cluster time to start. A consumer would wait for it for
// ever, and a wrong address would look like an empty topic.
func awaitServer(ctx context.Context, c *client.Client) error {
	for deadline := time.Now().Add(callTimeout); ; {
		_, err := c.Status(ctx)
		if !errors.Is(err, client.ErrUnavailable) || ctx.Err() != nil {
			return nil
		}
		if time.Now().After(deadline) {
			return err
		}
		ctxtime.Sleep(ctx, pollInterval)
	}
}
