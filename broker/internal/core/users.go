package core

import (
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// sealingKey is what the caller seals users with.
func (c *call) sealingKey() transport.Secret {
	if c.user == nil {
		return ""
	}
	return c.user.Secret
}

// PutUser creates or changes one user, who comes from [transport.SealUsers].
var PutUser = declare(Spec{Name: "put user", Class: Change}, admins, (*call).putUser)

func (c *call) putUser(sealed []byte, _ *None) error {
	users, err := transport.UnsealUsers(c.sealingKey(), sealed)
	if err != nil {
		return invalidf("%v", err)
	} else if len(users) != 1 {
		return invalidf("the request must hold one user")
	}
	user := users[0]
	return c.changeUser(user, &command.PutUser{User: user, OutsideAdmin: c.guard.HasOwnAdmin()},
		"a user was set", zap.Reflect("rights", user.Rights), zap.Bool("newSecret", user.Secret != ""))
}

// DeleteUser removes the user of a name.
var DeleteUser = declare(Spec{Name: "delete user", Class: Change}, admins, (*call).deleteUser)

func (c *call) deleteUser(name string, _ *None) error {
	return c.changeUser(transport.User{Name: name}, &command.DeleteUser{Name: name, OutsideAdmin: c.guard.HasOwnAdmin()}, "a user was removed")
}

func (c *call) changeUser(user transport.User, change command.Command, event string, details ...zap.Field) error {
	if err := user.Check(); err != nil {
		return invalidf("%v", err)
	}
	if user.Name == auth.AdminName && c.guard.HasOwnAdmin() {
		return invalidf("the user %q comes from each node's --admin-secret-file; change that, and restart the nodes in turn", user.Name)
	}
	details = append(details, zap.String("user", user.Name))
	if c.user != nil {
		details = append(details, zap.String("admin", c.user.Name))
	}
	return c.proposeAndAudit(change, event, details...)
}

// UnlockCluster removes all users, and lets anyone in.
var UnlockCluster = declare(Spec{Name: "unlock cluster", Class: Change}, admins, (*call).unlockCluster)

func (c *call) unlockCluster(None, *None) error {
	if c.guard.AlwaysLocked() || c.session.locked {
		return invalidf("a node has --admin-secret-file, or a key such as aclEnable; add an admin, restart the nodes without those, and try again")
	}
	return c.propose(&command.SetLocked{Locked: false}, func(command.Result) error {
		c.logger.Warn("an admin has removed all users, and opened the cluster to anyone", zap.Stringer("by", c.session.address))
		return nil
	})
}

// UserList has the users by name, without their secrets.
type UserList struct {
	Users []transport.User
	Open  bool // the broker asks nobody who they are
}

// ListUsers returns all users.
var ListUsers = declare(Spec{Name: "list users", Class: Repeatable}, admins, afterBarrier((*call).listUsers))

func (c *call) listUsers(None) (UserList, error) {
	users, err := c.state.View().Users()
	if c.user == nil && len(users) > 0 {
		return UserList{}, auth.ErrUnsigned // the first was added while this waited
	}
	for i := range users {
		users[i].Secret = ""
	}
	return UserList{Users: users, Open: c.user == nil}, err
}

// AdoptUsers takes over the changes of users that the Raft group of another broker name
// has. That happens in any case, so this serves to know that it has.
var AdoptUsers = declare(Spec{Name: "adopt users", Class: Idempotent}, admins, background((*call).adoptUsers))

func (c *call) adoptUsers(broker string) (None, error) { return None{}, c.log.AdoptUsers(broker) }
