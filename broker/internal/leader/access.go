package leader

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// unchecked reports whether the client may do anything.
func (c *Client) unchecked() bool { return !c.locked && c.leader.guard.Open() }

// authorize comes before every handler.
func (c *call) authorize() (err error) {
	// A goodbye comes from the client's node, which takes none from the client.
	if c.client.unchecked() || c.request.Code == RequestGoodbye {
		return nil
	}
	if c.user, err = c.guard.Check(c.request); err != nil {
		access.LogDenial(c.logger, c.client.address, c.request, err)
		return err
	}
	if c.user != nil && c.user.Name != *c.client.user.Load() {
		c.client.user.Store(&c.user.Name)
	}
	if c.kind == Pull {
		c.recheckAtReply()
	}
	return nil
}

// recheckAtReply keeps messages from a pull that was held while its right was taken away.
func (c *call) recheckAtReply() {
	reply := c.reply
	c.reply = func(answer *remoting.Frame) {
		if len(answer.Body) > 0 && c.guard.User(c.user.Name) != c.user {
			if _, err := c.guard.Check(c.request); transport.IsDenial(err) {
				answer = c.request.ErrorReply(err)
			} else if err != nil {
				answer = c.request.Reply(ReplyNotLeader, nil, nil) // the state has closed
			}
		}
		reply(answer)
	}
}

// may reports whether the connection's user has a right now.
func (c *Client) may(right func(*access.User, string) error, name string) bool {
	if c.unchecked() {
		return true
	}
	user := c.leader.guard.User(*c.user.Load())
	return user != nil && right(user, name) == nil
}

// allowedOf sifts what a hello claims. The client's node may have been behind
// when it checked the heartbeat, or the rights may have changed since.
func (c *Client) allowedOf(claimed []Membership) []Membership {
	return slices.DeleteFunc(slices.Clone(claimed), func(m Membership) bool { return !c.may((*access.User).MayJoin, m.Group) })
}

// mayBeAskedAbout guards the check of a transaction, which carries the message.
func (c *Client) mayBeAskedAbout(topic string) bool { return c.may((*access.User).MaySend, topic) }

// sendAsUser stores a retry with the origin that its user was checked for. If the
// name stayed as the client wrote it, it could be that of a topic of someone else's.
func (c *call) sendAsUser() error {
	if c.user == nil {
		return c.sendIfOpen()
	}
	var h remoting.SendHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	origin, err := c.user.RetryOrigin(&h)
	if err != nil {
		return err
	}
	if origin != h.Properties.Get(record.PropertyRetryTopic) {
		h.Properties = h.Properties.Without(record.PropertyRetryTopic)
		if origin != "" {
			h.Properties = h.Properties.With(record.PropertyRetryTopic, origin)
		}
		rewritten := remoting.NewRequest(c.request.Code, &h, c.request.Body)
		rewritten.Form, rewritten.Opaque = c.request.Form, c.request.Opaque
		c.request = rewritten
	}
	return c.sendIfOpen()
}

// sealingKey is what the caller seals users with.
func (c *call) sealingKey() transport.Secret {
	if c.user == nil {
		return ""
	}
	return c.user.Secret
}

func (c *call) putUser() error {
	users, err := remoting.UnsealUsers(c.sealingKey(), c.request.Body)
	if err != nil {
		return invalid(err)
	} else if len(users) != 1 {
		return invalid(errors.New("the request must hold one user"))
	}
	user := users[0]
	if err := user.Check(); err != nil {
		return invalid(err)
	}
	return c.changeUser(user.Name, &command.PutUser{User: user, OutsideAdmin: c.guard.HasOwnAdmin()},
		"a user was set", zap.Reflect("rights", user.Rights), zap.Bool("newSecret", user.Secret != ""))
}

func (c *call) deleteUser() error {
	var h remoting.UserHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if err := (transport.User{Name: h.Name}).Check(); err != nil {
		return invalid(err)
	}
	return c.changeUser(h.Name, &command.DeleteUser{Name: h.Name, OutsideAdmin: c.guard.HasOwnAdmin()}, "a user was removed")
}

func (c *call) changeUser(name string, cmd command.Command, event string, details ...zap.Field) error {
	if name == access.AdminName && c.guard.HasOwnAdmin() {
		return invalid(fmt.Errorf("the user %q comes from each node's --admin-secret-file; change that, and restart the nodes in turn", name))
	}
	details = append(details, zap.String("user", name), zap.Stringer("by", c.client.address))
	if c.user != nil {
		details = append(details, zap.String("admin", c.user.Name))
	}
	return c.propose(cmd, func(command.Result) error {
		c.logger.Info(event, details...)
		return c.succeed(nil, nil)
	})
}

func (c *call) unlockCluster() error {
	if c.guard.AlwaysLocked() || c.client.locked {
		return invalid(errors.New("a node has --admin-secret-file, or a key such as aclEnable; add an admin, restart the nodes without those, and try again"))
	}
	return c.propose(&command.SetLocked{Locked: false}, func(command.Result) error {
		c.logger.Warn("an admin has removed all users, and opened the cluster to anyone", zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) listUsers() error {
	return c.afterBarrier(func() error {
		users, err := c.state.View().Users()
		switch {
		case err != nil:
			return err
		case c.user == nil && len(users) > 0:
			return access.ErrUnsigned // the first was added while this waited
		case c.request.Code == remoting.RequestCopyUsers:
			return c.succeed(nil, remoting.SealUsers(c.sealingKey(), users...))
		}
		for i := range users {
			users[i].Secret = ""
		}
		return c.succeed(nil, remoting.EncodeBody(remoting.UserList{Users: users, Open: c.user == nil}))
	})
}
