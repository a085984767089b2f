package cli

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newPendingShowCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "show [flags] TOPIC ID",
		Short:   "Show a delayed message, or say that it was delivered or cancelled",
		Example: "  tminus pending show orders 6C24DEC39EA624DB44DF0000A786734E",
		Args:    takes("TOPIC", "ID"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			s, err := fetchShown(ctx, c, args[0], args[1])
			if err != nil {
				return explainIDMiss(ctx, c, args[0], args[1], `"tminus message" and "tminus pending list --key" take one`, err)
			}
			return show(cmd, s, describeShown)
		}),
	}
}

// shown is the output of "tminus pending show". It has content only while the
// message waits.
type shown struct {
	listed
	content
}

func fetchShown(ctx context.Context, c *client.Client, topic, id string) (shown, error) {
	p, err := c.LookupPending(ctx, topic, id)
	s := shown{listed: listedOf(p)}
	if err != nil || p.State == transport.StateDelivered || p.State == transport.StateCancelled {
		return s, err
	}
	m, err := c.Lookup(ctx, topic, p.OffsetID)
	if err == nil {
		s.content = contentOf(m)
	} else if errors.Is(err, client.ErrNotFound) {
		// It has ended between the two requests.
		p, err = c.LookupPending(ctx, topic, id)
		s.listed = listedOf(p)
	}
	return s, err
}

func describeShown(p *page, s shown) {
	p.field("state", string(s.State))
	p.field("due", formatTime(s.Due))
	p.field("id", s.ID)
	p.field("offset id", s.OffsetID)
	if s.Level > 0 {
		p.field("level", number(s.Level))
	}
	p.field("tag", s.Tag)
	p.field("keys", strings.Join(s.Keys, " "))
	s.describe(p, math.MaxInt)
}
