package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/client/internal/link"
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
	users := map[string][]transport.User{}
	err := c.withUsers(ctx, "list the users", func(_ context.Context, lists []brokerUsers) error {
		for _, list := range lists {
			users[list.broker] = list.Users
		}
		return nil
	})
	return users, err
}

// PutUser creates a user under every broker name, or replaces one. With an empty
// secret it replaces only the rights. It changes nothing unless every broker name
// answers. If one is lost meanwhile, it fails with [ErrUnknown], and is safe to repeat.
//
// A cluster with no user is open. From the first on, it serves only its users, until
// [Client.Unlock].
func (c *Client) PutUser(ctx context.Context, user transport.User) error {
	what := fmt.Sprintf("set the user %.70q", user.Name)
	if err := user.Check(); err != nil {
		return describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	return c.changeUsers(ctx, what, func(list brokerUsers) []*remoting.Frame {
		return []*remoting.Frame{list.put(user)}
	})
}

// DeleteUser removes a user from every broker name, in the way of
// [Client.PutUser]. A user that does not exist is no error. The last one can go
// only if the nodes have an admin of their own, and the cluster stays locked.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.changeUsers(ctx, fmt.Sprintf("remove the user %.70q", name), func(brokerUsers) []*remoting.Frame {
		return []*remoting.Frame{deleteUser(name)}
	})
}

// Unlock removes every user, and lets anyone do anything. It is refused while the
// nodes' own configuration locks them.
func (c *Client) Unlock(ctx context.Context) error {
	return c.changeUsers(ctx, "unlock the cluster", func(brokerUsers) []*remoting.Frame {
		return []*remoting.Frame{remoting.NewRequest(remoting.RequestUnlockCluster, nil, nil)}
	})
}

// SyncUsers gives every broker name the users of one, with their secrets and
// rights, and removes any others.
func (c *Client) SyncUsers(ctx context.Context, from string) error {
	what := fmt.Sprintf("copy the users of %.70q", from)
	var source []transport.User
	err := c.withUsers(ctx, what, func(ctx context.Context, lists []brokerUsers) error {
		i := slices.IndexFunc(lists, func(b brokerUsers) bool { return b.broker == from })
		if i < 0 || len(lists[i].Users) == 0 {
			return outcome.Mark(errors.New("there is no such broker name, or it has no users"), ErrNotFound)
		}
		reply, err := c.session.Try(ctx, link.Request{Broker: from, Frame: remoting.NewRequest(remoting.RequestCopyUsers, nil, nil)})
		if err == nil {
			source, err = transport.UnsealUsers(lists[i].key, reply.Body)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.changeUsers(ctx, what, func(list brokerUsers) []*remoting.Frame {
		if list.broker == from {
			return nil
		}
		return list.requestsToSet(source, c.dialer.Credentials.User)
	})
}

// brokerUsers is one broker name's users.
type brokerUsers struct {
	remoting.UserList
	broker string
	key    transport.Secret // seals what is sent to it
}

func (b brokerUsers) put(user transport.User) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestPutUser, nil, transport.SealUsers(b.key, user))
}

func deleteUser(name string) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestDeleteUser, &remoting.UserHeader{Name: name}, nil)
}

// requestsToSet returns the requests that give the broker exactly these users. The caller's
// own comes first: it locks a broker that is open, and must then be let in.
func (b brokerUsers) requestsToSet(users []transport.User, caller string) (requests []*remoting.Frame) {
	if i := slices.IndexFunc(users, func(u transport.User) bool { return u.Name == caller }); i >= 0 {
		requests, b.key = append(requests, b.put(users[i])), users[i].Secret
	}
	unwanted := map[string]bool{}
	for _, user := range b.Users {
		unwanted[user.Name] = true
	}
	for _, user := range users {
		delete(unwanted, user.Name)
		if user.Name != caller {
			requests = append(requests, b.put(user))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		requests = append(requests, deleteUser(name))
	}
	return requests
}

// withUsers retries use, each time with the users of every broker name as they are then.
func (c *Client) withUsers(ctx context.Context, what string, use func(context.Context, []brokerUsers) error) error {
	return c.retry(ctx, what, func(ctx context.Context) error {
		brokers, err := c.network.Brokers(ctx)
		if err != nil {
			return err
		}
		lists := make([]brokerUsers, len(brokers))
		for i, broker := range brokers {
			list := &lists[i]
			reply, err := c.session.Try(ctx, link.Request{Broker: broker, Frame: remoting.NewRequest(remoting.RequestUsers, nil, nil)})
			if err == nil {
				err = remoting.DecodeReply(reply, &list.UserList)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", broker, err)
			}
			list.broker = broker
			if !list.Open {
				list.key = c.dialer.Credentials.Secret
			}
		}
		return use(ctx, lists)
	})
}

// changeUsers sends each broker name the requests that plan has for it.
func (c *Client) changeUsers(ctx context.Context, what string, plan func(brokerUsers) []*remoting.Frame) error {
	return c.withUsers(ctx, what, func(ctx context.Context, lists []brokerUsers) error {
		begun := false
		for _, list := range lists {
			for _, request := range plan(list) {
				_, err := c.session.Try(ctx, link.Request{Broker: list.broker, Frame: request, Changes: true})
				if begun && list.Open && errors.Is(err, ErrDenied) {
					break // it has since adopted the users of the broker name that was changed first
				}
				if err != nil && begun {
					return outcome.MarkAmbiguous(fmt.Errorf("done in part, but not for %q: %w", list.broker, err))
				} else if err != nil {
					return err
				}
				begun = true
			}
		}
		return nil
	})
}
