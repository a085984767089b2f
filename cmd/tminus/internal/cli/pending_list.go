package cli

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// queryFlags narrow a list, a count, an export or a bulk change.
type queryFlags struct {
	key, keyPrefix, tag, from, until string
}

func addQueryFlags(cmd *cobra.Command) *queryFlags {
	q, flags := new(queryFlags), cmd.Flags()
	flags.StringVarP(&q.key, "key", "k", "", "only messages that have this business `KEY`")
	flags.StringVar(&q.keyPrefix, "key-prefix", "", "only those with a key that starts with `PREFIX`")
	flags.StringVarP(&q.tag, "tag", "t", "", "only those that have this `TAG`")
	flags.StringVar(&q.from, "from", "", "only those due at or after a `TIME`, or a duration from now")
	flags.StringVar(&q.until, "until", "", "only those due before a `TIME`, or a duration from now")
	return q
}

func (q *queryFlags) parse(cmd *cobra.Command) (query client.PendingQuery, err error) {
	if err := checkNotEmpty(cmd, "key", "key-prefix", "tag", "from", "until"); err != nil {
		return query, usageError{err}
	}
	query.Key, query.KeyPrefix, query.Tag = q.key, q.keyPrefix, q.tag
	now := time.Now()
	if q.from != "" {
		if query.From, err = parseTimeOrDelay(q.from, now); err != nil {
			return query, usagef("--from: %w", err)
		}
	}
	if q.until != "" {
		if query.Until, err = parseTimeOrDelay(q.until, now); err != nil {
			return query, usagef("--until: %w", err)
		}
	}
	return query, nil
}

// run returns a RunE that parses the flags and connects. It is not [serverFlag.run], which has a deadline:
// a long list or a slow reader may take any time, and the client limits the wait for each page.
func (q *queryFlags) run(servers *serverFlag, read func(*client.Client, []string, client.PendingQuery) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		query, err := q.parse(cmd)
		if err != nil {
			return err
		}
		c, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return read(c, args, query)
	}
}

func newPendingCountCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "count [flags] TOPIC",
		Short:   "Count a topic's pending messages exactly",
		Example: "  tminus pending count --until 1d orders",
		Args:    takes("TOPIC"),
	}
	flags := addQueryFlags(cmd)
	cmd.RunE = flags.run(servers, func(c *client.Client, args []string, query client.PendingQuery) error {
		return allowingPartial(cmd.Context(), func(ctx context.Context) error {
			count, err := c.CountPending(ctx, args[0], query)
			if err != nil {
				return err
			}
			return confirm(cmd, struct {
				Count int64 `json:"count"`
			}{count}, "%d", count)
		})
	})
	return cmd
}

func newPendingListCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [flags] [TOPIC]",
		Short: "List the pending messages of a topic, or of all, in order of due time",
		Example: `  tminus pending list --limit 10 orders
  tminus pending list --from 2027-01-01T00:00 --until 2027-02-01T00:00 --json orders
  tminus pending list --key-prefix tenant-a/`,
		Args: takes("[TOPIC]"),
	}
	flags := addQueryFlags(cmd)
	limit := cmd.Flags().UintP("limit", "n", 0, "stop after `N` messages (default all)")
	cmd.RunE = flags.run(servers, func(c *client.Client, args []string, query client.PendingQuery) error {
		return allowingPartial(cmd.Context(), func(ctx context.Context) error {
			var printed uint
			for p, err := range listPending(ctx, c, args, query) {
				if err != nil {
					return err
				}
				line := listedOf(p)
				if len(args) == 0 {
					line.Topic = p.Topic
				}
				if err := show(cmd, line, describeListed); err != nil {
					return err
				}
				printed++
				if printed == *limit {
					break
				}
			}
			return nil
		})
	})
	return cmd
}

// listPending lists the topic that args name, or all.
func listPending(ctx context.Context, c *client.Client, args []string, query client.PendingQuery) iter.Seq2[client.Pending, error] {
	if len(args) == 0 {
		return c.ListAllPending(ctx, query)
	}
	return c.ListPending(ctx, args[0], query)
}

// listed is one line of the output of "tminus pending list --json".
type listed struct {
	Topic     string          `json:"topic,omitempty"` // only in a list of all topics
	ID        string          `json:"id,omitempty"`
	OffsetID  string          `json:"offsetId"`
	State     transport.State `json:"state"`
	Due       time.Time       `json:"due"`
	Level     int             `json:"level,omitempty"`
	Tag       string          `json:"tag,omitempty"`
	Keys      []string        `json:"keys,omitempty"`
	BodyBytes int             `json:"bodyBytes,omitempty"`
}

func listedOf(p client.Pending) listed {
	return listed{
		ID: p.ID, OffsetID: p.OffsetID, State: p.State, Due: p.Due,
		Level: p.Level, Tag: p.Tag, Keys: p.Keys, BodyBytes: p.BodyBytes,
	}
}

// describeListed gives one line and no table, so that a long list can stream.
func describeListed(p *page, l listed) {
	parts := []string{formatTime(l.Due), l.ID}
	if l.Topic != "" {
		parts = append(parts, "topic="+l.Topic)
	}
	if l.State != transport.StatePending {
		parts = append(parts, string(l.State))
	}
	if l.Level > 0 {
		parts = append(parts, fmt.Sprintf("level=%d", l.Level))
	}
	p.row(strings.Join(append(parts, labels(l.Tag, l.Keys)...), "  "))
}
