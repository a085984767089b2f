package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// shownBodyRunes is how much of a body goes before the answer that was asked for.
const shownBodyRunes = 200

// messageHistory is one message in the output of "tminus message".
type messageHistory struct {
	transport.Life
	content
}

func newMessageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "message [flags] ID|KEY",
		Short: "Tell where a message is, and why it is late",
		Long: `Tell when a message was accepted, due and delivered, and what each consumer group
has made of it. Name it by its id, its offset id or a business key.

A key finds all messages that have it, pending and cancelled ones too, the newest
first. Long bodies are cut short, but not with --json. The command exits
with 5 if there is no such message.`,
		Example: `  tminus message order-17
  tminus message --limit 0 order-17
  tminus message --topic orders --json 6C24DEC39EA624DB44DF0000A786734E`,
		Args: takes("ID|KEY"),
	}
	topic := cmd.Flags().String("topic", "", "look only in this `TOPIC`")
	limit := cmd.Flags().UintP("limit", "n", transport.DefaultLifePage, "stop after `N` messages; 0 for all")
	addJSONFlag(cmd)
	servers := addServerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNotEmpty(cmd, "topic"); err != nil {
			return usageError{err}
		}
		c, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return allowingPartial(cmd.Context(), func(ctx context.Context) error {
			return showHistories(ctx, cmd, c, *topic, args[0], *limit)
		})
	}
	return cmd
}

// showHistories may take any time, but each page has callTimeout.
func showHistories(ctx context.Context, cmd *cobra.Command, c *client.Client, topic, idOrKey string, limit uint) error {
	var shown uint
	for cursor, left := "", cmp.Or(limit, math.MaxUint); ; {
		found, next, err := fetchHistories(ctx, c, topic, idOrKey, cursor, int(min(left, transport.DefaultLifePage)))
		if err != nil {
			return err
		}
		err = showAll(cmd, found, func(p *page, found []messageHistory) {
			for i, h := range found {
				if i > 0 || shown > 0 {
					p.gap()
				}
				h.describe(p)
			}
		})
		cursor, shown, left = next, shown+uint(len(found)), left-uint(len(found))
		switch {
		case err != nil || cursor == "" && shown > 0:
			return err
		case cursor == "":
			return fmt.Errorf("%w: no message has the id or key %.100q; it was never accepted, or retention has removed it", client.ErrNotFound, idOrKey)
		case left == 0:
			cmd.PrintErrln("There are older ones; --limit 0 shows them all.")
			return nil
		}
	}
}

func fetchHistories(ctx context.Context, c *client.Client, topic, idOrKey, cursor string, limit int) (_ []messageHistory, next string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	page, err := c.Search(ctx, topic, idOrKey, cursor, limit)
	if err != nil {
		return nil, "", err
	}
	found := make([]messageHistory, len(page.Lives))
	for i, life := range page.Lives {
		found[i].Life = life
		// A life outlasts its content, and a body that cannot be unpacked has one too.
		if m, err := c.Lookup(ctx, life.Topic, life.OffsetID); err == nil {
			found[i].content = contentOf(m)
		} else if errors.Is(err, client.ErrUnavailable) {
			return nil, "", err
		}
	}
	return found, page.Next, nil
}

func (h messageHistory) describe(p *page) {
	p.field("message", h.ID)
	p.field("state", h.headline())
	p.field("outcome", h.Summary)
	p.field("topic", h.Topic)
	p.field("offset id", h.OffsetID)
	p.field("tag", h.Tag)
	p.field("keys", strings.Join(h.Keys, " "))
	p.field("accepted", formatTime(h.Accepted))
	p.field("due", formatTime(h.Due))
	p.field("delivered", formatTime(h.Delivered))
	p.field("cancelled", formatTime(h.Cancelled))
	h.content.describe(p, shownBodyRunes)
	if len(h.Groups) > 0 {
		p.gap()
		p.row("GROUP", "FATE", "FAILURES", "WHY")
	}
	for _, g := range h.Groups {
		p.row(g.Group, string(g.Fate), number(g.Failures), explain(g))
	}
}

// describe adds the properties and the body, of which it shows so many characters.
func (c content) describe(p *page, limit int) {
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		p.field("property", name+"="+c.Properties[name])
	}
	body := string(c.BodyBase64)
	if c.Body != nil {
		body = *c.Body
	}
	var runes int
	for end := range body {
		runes++
		if runes > limit {
			body = fmt.Sprintf("%s... (%d bytes in all)", body[:end], len(body))
			break
		}
	}
	p.field("body", body)
}

// headline says where the message is.
func (h messageHistory) headline() string {
	late := formatDuration(time.Duration(h.LateMillis) * time.Millisecond)
	switch {
	case h.State == transport.StateUndecided:
		return "undecided: its producer has neither committed nor rolled back its transaction"
	case h.Hold == transport.HoldRestored:
		return `pending, and held until "tminus resume", because the cluster was restored`
	case h.Hold == transport.HoldPaused:
		return `pending, and held until "tminus topic resume", because its topic is paused`
	case h.Hold == transport.HoldRateLimited:
		return "pending, and held for " + late + " so far, because its topic's release rate is limited"
	case h.State == transport.StatePending && h.LateMillis > 0:
		return "pending, and overdue by " + late + `; "tminus backlog" shows what is ahead of it`
	case h.State == transport.StatePending:
		return "pending, due in " + formatDuration(time.Until(h.Due))
	case h.State != transport.StateDelivered:
		return string(h.State)
	}
	text := fmt.Sprintf("delivered to queue %s at offset %d", queueName(h.Broker, h.Queue), h.Offset)
	if !h.Due.IsZero() && h.Due.Before(h.Accepted) {
		text += "; its due time had passed when it was accepted"
	} else if !h.Due.IsZero() {
		text += ", " + late + " after it was due"
	}
	return text
}

// explain says why a message has its fate in a group, and what would change it.
func explain(g transport.GroupLife) string {
	var why []string
	switch g.Fate {
	case transport.FateWaiting:
		why = append(why, explainWait(g))
	case transport.FateInFlight:
		why = append(why, explainLease(g))
	case transport.FateFiltered:
		why = append(why, "the filter "+g.Detail+" does not select it")
	case transport.FateSkipped, transport.FateDropped, transport.FateUnknown:
		why = append(why, g.Detail)
	case transport.FateRetrying:
		why = append(why, "the next try is at "+formatTime(g.NextRetry))
	case transport.FateDead:
		return "since " + formatTime(g.Died) + `; see "tminus deadletter resend"`
	case transport.FateBroadcast:
		why = append(why, "each member keeps its own offsets")
	}
	if !g.Resent.IsZero() {
		why = append(why, "it was a dead letter, and was sent again at "+formatTime(g.Resent))
	}
	return strings.Join(why, "; ")
}

func explainLease(g transport.GroupLife) string {
	got := "a consumer got it at " + formatTime(g.Since) + ", and "
	if g.NextRetry.IsZero() {
		return got + "its lease is renewed while that stays connected"
	}
	return got + "it is hidden until " + formatTime(g.NextRetry) + ", unless it is acknowledged first"
}

func explainWait(g transport.GroupLife) string {
	switch {
	case g.Obstacle == transport.ObstacleOff:
		return "the group is switched off: " + g.Detail
	case g.Obstacle == transport.ObstacleUnreadable:
		return "the topic does not allow reading, or no longer has this queue"
	case g.Obstacle == transport.ObstacleNoMembers:
		return "no running member of the group reads the topic"
	case g.Ahead == 0 && g.Since.IsZero():
		return "it is next to be handed out"
	case g.Ahead == 0:
		return "it is next in its queue, or a handler is working on it, since " + formatTime(g.Since) + " (" + age(g.Since) + ")"
	default:
		return "the group is " + plural(g.Ahead, "message") + " behind it"
	}
}
