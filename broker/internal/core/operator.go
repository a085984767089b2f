package core

import (
	"errors"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/config"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm/command"
)

// This file has an admin's operations on the Raft group as a whole.

const maxConfigBytes = 64 << 10

// Configure changes settings, which are given as lines of key=value.
var Configure = declare(Spec{Name: "configure", Class: Change}, admins, (*call).configure)

func (c *call) configure(lines []byte, _ *None) error {
	if len(lines) > maxConfigBytes {
		return invalidf("the settings take %d bytes; the limit is %d", len(lines), maxConfigBytes)
	}
	settings, err := config.Pairs(lines)
	if err != nil {
		return invalidf("%v", err)
	} else if len(settings) == 0 {
		return invalidf("the body has no key=value line")
	}
	for _, setting := range settings {
		if err := config.CheckLive(setting.Name); err != nil {
			return invalidf("%v", err)
		}
	}
	return c.proposeAndAudit(&command.Configure{Settings: settings}, "settings were changed", zap.Reflect("settings", settings))
}

// RemoveNode takes the node of an id out of the Raft group.
var RemoveNode = declare(Spec{Name: "remove node", Class: Idempotent}, admins, background((*call).removeNode))

func (c *call) removeNode(id string) (None, error) {
	err := c.log.RemoveNode(id)
	if errors.Is(err, cluster.ErrCannotRemove) {
		err = invalidf("%v", err)
	}
	return None{}, err
}

// Resume ends the hold on releases after a restore.
var Resume = declare(Spec{Name: "resume", Class: Repeatable}, admins, (*call).resume)

func (c *call) resume(None, *None) error {
	return c.proposeAndAudit(&command.HoldReleases{Hold: false}, "an operator has resumed releases")
}

// AcceptClocks has the cluster follow a step of its clocks.
var AcceptClocks = declare(Spec{Name: "accept clocks", Class: Change}, admins, background((*call).acceptClocks))

func (c *call) acceptClocks(None) (None, error) {
	step := c.cluster.ClockStep()
	err := c.log.AcceptClocks()
	if errors.Is(err, cluster.ErrClocksDisagree) {
		err = invalidf("%v", err)
	} else if err == nil {
		c.audit("an operator has accepted the time of the clocks", zap.Duration("step", step))
	}
	return None{}, err
}
