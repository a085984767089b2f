package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// WithCredentials signs every request as a user, in the way of RocketMQ's ACL,
// where these are the access key and the secret key. Two empty strings sign nothing.
func WithCredentials(user, secret string) Option {
	return clientOption(func(c *Client) {
		c.dialer.Credentials = remoting.Credentials{User: user, Secret: transport.Secret(secret)}
	})
}

// WithTLS makes every connection use TLS, unless config is nil. Each node's
// certificate must be for the host that the node advertises.
func WithTLS(config *tls.Config) Option {
	return clientOption(func(c *Client) { c.dialer.TLS = config.Clone() })
}

// Users returns each broker name's users, in order of name and without their
// secrets. The admin that nodes are started with is not among them.
func (c *Client) Users(ctx context.Context) (map[string][]transport.User, error) {
	lists, err := askAll(ctx, c, "list the users", c.listUsers)
	users := map[string][]transport.User{}
	for _, list := range lists {
		users[list.Broker] = list.Value.Users
	}
	return users, err
}

// PutUser creates a user, or replaces one. With an empty secret it replaces only the
// rights. When it returns, the change holds in every Raft group that is up. One that
// is down adopts it when it is back. After [ErrUnknown] it is safe to repeat.
//
// A cluster with no user is open. From the first on, it serves only its users, until
// [Client.Unlock].
func (c *Client) PutUser(ctx context.Context, user transport.User) error {
	what := fmt.Sprintf("set the user %.70q", user.Name)
	if err := user.Check(); err != nil {
		return describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	return c.changeUsers(ctx, what, func(ctx context.Context, brokers fanout.BrokerList) (string, error) {
		first := brokers.Up[0]
		list, err := c.listUsers(ctx, first)
		if err != nil {
			return "", err
		}
		return first, c.tryChange(ctx, first, c.putUser(list, user))
	})
}

// DeleteUser removes a user, in the way of [Client.PutUser]. A user that does not
// exist is no error. The last one can go only if the nodes have an admin of their
// own, and the cluster stays locked.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.changeUsers(ctx, fmt.Sprintf("remove the user %.70q", name), func(ctx context.Context, brokers fanout.BrokerList) (string, error) {
		return brokers.Up[0], c.tryChange(ctx, brokers.Up[0], deleteUser(name))
	})
}

// Unlock removes every user, and lets anyone do anything. It is refused while the
// nodes' own configuration locks them. No Raft group opens because another has, so
// it is not begun unless all answer.
func (c *Client) Unlock(ctx context.Context) error {
	if _, err := c.Users(AllowPartial(ctx, nil)); err != nil {
		return err
	}
	return c.changeEverywhere(ctx, "unlock the cluster", remoting.NewRequest(remoting.RequestUnlockCluster, nil, nil))
}

// SyncUsers gives every broker name the users of one, with their secrets and rights, and
// removes any others. Raft groups agree by themselves, except on differences that they
// had under version 1.
func (c *Client) SyncUsers(ctx context.Context, from string) error {
	byBroker, err := c.Users(AllowPartial(ctx, nil))
	if err != nil {
		return err
	}
	return c.changeUsers(ctx, fmt.Sprintf("copy the users of %.70q", from), func(ctx context.Context, _ fanout.BrokerList) (string, error) {
		if len(byBroker[from]) == 0 {
			return "", outcome.Mark(errors.New("there is no such broker name, or it has no users"), ErrNotFound)
		}
		list, err := c.listUsers(ctx, from)
		if err != nil {
			return "", err
		}
		// To make each change again makes it the latest, which the other groups adopt.
		requests := map[string]*remoting.Frame{}
		for _, user := range slices.Concat(slices.Collect(maps.Values(byBroker))...) {
			requests[user.Name] = deleteUser(user.Name)
		}
		for _, user := range list.Users {
			requests[user.Name] = c.putUser(list, user)
		}
		for _, request := range requests {
			if err := c.tryChange(ctx, from, request); err != nil {
				return "", err
			}
		}
		return from, nil
	})
}

func (c *Client) listUsers(ctx context.Context, broker string) (remoting.UserList, error) {
	return askJSON[remoting.UserList](c, remoting.RequestUsers, nil)(ctx, broker)
}

// putUser returns the request for the Raft group that gave the list.
func (c *Client) putUser(list remoting.UserList, user transport.User) *remoting.Frame {
	key := c.dialer.Credentials.Secret
	if list.Open {
		key = ""
	}
	return remoting.NewRequest(remoting.RequestPutUser, nil, transport.SealUsers(key, user))
}

func deleteUser(name string) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestDeleteUser, &remoting.UserHeader{Name: name}, nil)
}

func (c *Client) tryChange(ctx context.Context, broker string, request *remoting.Frame) error {
	_, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: request, Changes: true})
	return err
}

// changeUsers has change made in one Raft group, whose name it returns, and the others that
// are up adopt it from there. So it has one place in the order of changes, by one clock.
func (c *Client) changeUsers(ctx context.Context, what string, change func(context.Context, fanout.BrokerList) (string, error)) error {
	var source string
	return c.retry(ctx, what, func(ctx context.Context) error {
		brokers, err := c.network.BrokerList(ctx)
		if err == nil && len(brokers.InService().Up) == 0 {
			err = outcome.Mark(errors.New("no broker that has the users is up"), ErrUnavailable)
		}
		if err == nil && source == "" {
			var changed string
			if changed, err = change(ctx, brokers.InService()); err == nil {
				source = changed
			}
		}
		if err == nil {
			err = c.spreadUsers(ctx, source, brokers)
		}
		if err != nil && source != "" {
			return outcome.MarkAmbiguous(fmt.Errorf("done on the broker %q, which the others follow once they are in touch: %w", source, err))
		}
		return err
	})
}

// spreadUsers includes the groups that are said to be waiting, since that may just have ended.
func (c *Client) spreadUsers(ctx context.Context, source string, brokers fanout.BrokerList) error {
	for _, broker := range brokers.Up {
		if broker == source {
			continue
		}
		err := c.tryChange(ctx, broker, remoting.NewRequest(remoting.RequestAdoptUsers, &remoting.AdoptUsersHeader{Broker: source}, nil))
		if errors.Is(err, ErrDenied) {
			if slices.Contains(brokers.Waiting, broker) {
				continue // it knows no user yet
			}
			if _, atSource := c.listUsers(ctx, source); errors.Is(atSource, ErrDenied) {
				continue // the change shuts the caller out, and this group has it already
			}
		}
		if err != nil {
			return fmt.Errorf("at the broker %q: %w", broker, err)
		}
	}
	return nil
}
