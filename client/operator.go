package client

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Resume lets a cluster that was restored from a backup release its delayed
// messages, starting with all that are overdue. On any other it does nothing.
func (c *Client) Resume(ctx context.Context) error {
	return c.changeEverywhere(ctx, "resume releases", remoting.NewRequest(remoting.RequestResume, nil, nil))
}

// AcceptClocks has a cluster follow a long step forward that most of its clocks
// have made, which releases all that is due by the new time and cannot be undone.
// If there is no such step, it does nothing.
func (c *Client) AcceptClocks(ctx context.Context) error {
	return c.changeEverywhere(ctx, "accept the time of the clocks", remoting.NewRequest(remoting.RequestAcceptClocks, nil, nil))
}

// SetMaxAge has a topic's messages dropped at an age, from one second to ten
// years, even if a group has yet to consume them. Pending messages are spared: the
// age counts from when one enters its queue. Zero removes the maximum.
func (c *Client) SetMaxAge(ctx context.Context, topic string, age time.Duration) error {
	what := fmt.Sprintf("set the maximum age of %.130q", topic)
	if age != 0 && age < time.Second {
		return describe(what, outcome.Refuse(ErrInvalid, "%s is less than one second", age))
	}
	return c.changeEverywhere(ctx, what, remoting.NewRequest(remoting.RequestSetMaxAge, &remoting.MaxAgeHeader{Topic: topic, Millis: age.Milliseconds()}, nil))
}

// Unsubscribe has the cluster forget a group's offsets in a topic that it no longer
// reads, and stop keeping that topic's messages for it. It is refused while a member
// subscribes to the topic.
func (c *Client) Unsubscribe(ctx context.Context, group, topic string) error {
	frame := remoting.NewRequest(remoting.RequestUnsubscribe, &remoting.UnsubscribeHeader{Group: group, Topic: topic}, nil)
	return c.changeEverywhere(ctx, fmt.Sprintf("unsubscribe %.130q from %.130q", group, topic), frame)
}
