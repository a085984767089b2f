package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

// deleteTimeout gives the cluster time to cancel a large backlog.
const deleteTimeout = time.Minute

// removalHelp ends the help of the commands that make a [removal].
const removalHelp = `

It says how many messages go with it. On a terminal it asks first, unless --yes is given.`

// loss counts the messages that go with something, as of just before it goes. A
// count is nil if it does not apply.
type loss struct {
	Pending     *int64 `json:"pending,omitempty"`
	Unread      *int64 `json:"unread,omitempty"`
	DeadLetters *int64 `json:"deadLetters,omitempty"`
}

// String returns a clause such as ", with 1 pending message and 2 unread messages".
func (l loss) String() string {
	var parts []string
	add := func(count *int64, noun string) {
		if count != nil {
			parts = append(parts, plural(*count, noun))
		}
	}
	add(l.Pending, "pending message")
	add(l.Unread, "unread message")
	add(l.DeadLetters, "dead letter")
	if len(parts) == 0 {
		return ""
	}
	last := len(parts) - 1
	if last > 0 {
		return ", with " + strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return ", with " + parts[0]
}

// removal is a change that cannot be undone, and takes messages with it.
type removal struct {
	question, sentence string // before and after, without the counts
	done               done
	count              func(context.Context, *client.Client) (loss, error)
	remove             func(context.Context, *client.Client) error
}

// removed is the output of a [removal].
type removed struct {
	done
	loss
}

// run has a call for each step, since the question may take any time.
func (r removal) run(cmd *cobra.Command, servers *serverFlag) error {
	var lost loss
	err := servers.call(cmd, func(ctx context.Context, c *client.Client) (err error) {
		lost, err = r.count(ctx, c)
		return err
	})
	// What is not there may be half deleted, and RocketMQ gives no counts.
	isMissing := errors.Is(err, client.ErrNotFound)
	if isMissing || errors.Is(err, client.ErrUnsupported) {
		lost = loss{}
	} else if err != nil {
		return err
	}
	if !isMissing && isAttended(cmd) {
		if err := ask(cmd, r.question+lost.String()+"?"); err != nil {
			return err
		}
	}
	if err := servers.callWithin(cmd, deleteTimeout, r.remove); err != nil {
		return err
	}
	return confirm(cmd, removed{r.done, lost}, "%s%s", r.sentence, lost)
}
