package client

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// SetWebhook has the brokers post each message of a topic to a URL, as a consumer group. It creates
// the group, or replaces its webhook. Failures follow [Client.ChangePolicy]. Only an admin may call it.
func (c *Client) SetWebhook(ctx context.Context, group string, webhook transport.Webhook) error {
	what := fmt.Sprintf("set the webhook of the group %.130q", group)
	if err := cmp.Or(transport.CheckGroup(group), webhook.Check()); err != nil {
		return describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	_, err := run(ctx, c, what, fanout.Call[*remoting.Frame]{
		Brokers: c.network.BrokerList,
		Changed: func(*remoting.Frame) bool { return true },
		Ask: func(ctx context.Context, broker string) (*remoting.Frame, error) {
			users, err := askJSON[remoting.UserList](c, remoting.RequestUsers, nil)(ctx, broker)
			if err != nil {
				return nil, err
			}
			key := c.dialer.Credentials.Secret
			if users.Open {
				key = "" // it knows nobody's secret
			}
			frame := remoting.NewRequest(remoting.RequestSetWebhook, &remoting.GroupConfigHeader{Group: group}, transport.SealWebhook(key, webhook))
			return c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
		},
	}.Run)
	return err
}

// RemoveWebhook ends the posting, and leaves the group, for which messages are still kept.
// A group that has no webhook is no error.
func (c *Client) RemoveWebhook(ctx context.Context, group string) error {
	return c.changeGroup(ctx, "remove the webhook of", group, remoting.NewRequest(remoting.RequestRemoveWebhook, &remoting.GroupConfigHeader{Group: group}, nil))
}
