package core

import (
	"github.com/tminusmq/tminus/transport"
)

// LeaderStatus is [Status] as the leader sees it, which alone knows the backlogs and the members.
var LeaderStatus = declare(Spec{Name: "leader status", Class: Repeatable}, anyUser,
	background(func(c *call, _ None) (transport.Status, error) { return c.status(c.user, None{}) }))
