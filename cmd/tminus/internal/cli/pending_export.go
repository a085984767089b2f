package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// exportWindow is how many bodies are fetched at once, and so held in memory.
const exportWindow = 32

func newPendingExportCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [flags] [TOPIC]",
		Short: `Write pending messages as lines that "tminus send --json" reads back`,
		Long: `Write the pending messages of TOPIC, or of all topics, as JSON lines in order of due time.
"tminus send --json" reads them back, with their due times, tags, keys and properties.
It sends every line to the topic that it is given, whichever the line names.

The messages stay pending. Undecided transactions are left out, since to send one again
would commit it.`,
		Example: `  tminus pending export --key-prefix tenant-a/ orders > tenant-a.jsonl
  tminus send --json orders-eu < tenant-a.jsonl`,
		Args: takes("[TOPIC]"),
	}
	flags := addQueryFlags(cmd)
	cmd.RunE = flags.run(servers, func(c *client.Client, args []string, query client.PendingQuery) error {
		var window []client.Pending
		for p, err := range listPending(cmd.Context(), c, args, query) {
			if err != nil {
				return err
			}
			if p.State == transport.StatePending {
				window = append(window, p)
			}
			if len(window) == exportWindow {
				if err := export(cmd, c, window); err != nil {
					return err
				}
				window = window[:0]
			}
		}
		return export(cmd, c, window)
	})
	return cmd
}

// exported is one line of the output of "tminus pending export".
type exported struct {
	ID       string    `json:"id"`
	OffsetID string    `json:"offsetId"`
	Topic    string    `json:"topic"`
	At       time.Time `json:"at"`
	Tag      string    `json:"tag,omitempty"`
	Keys     []string  `json:"keys,omitempty"`
	content
}

// export writes some messages in order, but for those that have gone since they were listed.
func export(cmd *cobra.Command, c *client.Client, window []client.Pending) error {
	lines := make([]*exported, len(window))
	fetches, ctx := errgroup.WithContext(cmd.Context())
	for i, p := range window {
		fetches.Go(func() (err error) {
			lines[i], err = fetchExported(ctx, c, p)
			return err
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	for _, line := range lines {
		if line == nil {
			continue
		}
		if err := writeJSON(cmd.OutOrStdout(), line); err != nil {
			return err
		}
	}
	return nil
}

func fetchExported(ctx context.Context, c *client.Client, p client.Pending) (*exported, error) {
	m, err := c.Lookup(ctx, p.Topic, p.OffsetID)
	if errors.Is(err, client.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &exported{ID: p.ID, OffsetID: p.OffsetID, Topic: p.Topic, At: p.Due, Tag: p.Tag, Keys: p.Keys, content: contentOf(m)}, nil
}
