package core

import (
	"cmp"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

const maxReasonBytes = 512

// GroupConfig is what an operator sets of a consumer group.
type GroupConfig struct {
	Name    string
	Enabled bool   // if not, its pulls are refused
	Reason  string // why it is switched off

	Policy *GroupPolicy // nil makes [PutGroup] leave it as it is

	// NoBroadcast asks for what cannot be had. RocketMQ's tool says it unless it is told
	// otherwise, so [PutGroup] refuses it only where it would matter at once.
	NoBroadcast bool
}

func configOf(g fsm.Group) GroupConfig {
	return GroupConfig{Name: g.Name, Enabled: g.Off == "", Reason: g.Off, Policy: new(policyOf(g.Policy))}
}

// ListGroups returns every consumer group that the caller may see.
var ListGroups = declare(Spec{Name: "list groups", Class: Repeatable}, anyUser, background((*call).listGroups))

func (c *call) listGroups(None) (configs []GroupConfig, _ error) {
	groups, err := c.state.View().AllGroups()
	for _, g := range groups {
		if c.scope().hasGroup(g.Name) {
			configs = append(configs, configOf(g))
		}
	}
	return configs, err
}

// GetGroup returns the group of a name.
var GetGroup = declare(Spec{Name: "get group", Class: Repeatable}, (*auth.User).MaySeeGroup, inline((*call).getGroup))

func (c *call) getGroup(name string) (GroupConfig, error) {
	g, err := c.state.View().Group(name)
	return configOf(g), err
}

// PutGroup creates or changes a group.
var PutGroup = declare(Spec{Name: "put group", Class: Change},
	func(u *auth.User, g GroupConfig) error { return u.MayManageGroup(g.Name) }, background((*call).putGroup))

func (c *call) putGroup(g GroupConfig) (_ None, err error) {
	if err := checkGroup(g.Name); err != nil {
		return None{}, err
	}
	if len(g.Reason) > maxReasonBytes {
		return None{}, invalidf("the reason has %d bytes; the limit is %d", len(g.Reason), maxReasonBytes)
	}
	isBroadcast := func(m command.Member) bool { return m.Model == transport.ModelBroadcasting }
	if g.NoBroadcast && slices.ContainsFunc(c.state.View().Members(g.Name), isBroadcast) {
		return None{}, invalidf("consumeBroadcastEnable is false, but the group %q broadcasts, and tminus cannot forbid that; give mqadmin -d true", g.Name)
	}
	if g.Policy != nil {
		if err := g.Policy.Delays.Check(); err != nil {
			return None{}, invalidf("%v", err)
		}
		if err := c.updatePolicy(g.Name, func(old command.Policy) command.Policy { return replaced(old, *g.Policy) }); err != nil {
			return None{}, err
		}
	}
	put := &command.PutGroup{Name: g.Name}
	if !g.Enabled {
		put.Off = cmp.Or(g.Reason, "an operator asked for it")
	} else if put.BehindBytes, err = c.bytesBehind(g.Name); err != nil {
		return None{}, err
	}
	if err := c.applyPausing(put.Name, put); err != nil {
		return None{}, err
	}
	c.audit("an operator has set up a group", zap.String("group", put.Name), zap.Bool("on", g.Enabled), zap.String("reason", put.Off),
		zap.Reflect("policy", g.Policy))
	return None{}, nil
}

// DeleteGroupRequest names a group. Its retry and dead-letter topics stay until
// they are deleted like any other.
type DeleteGroupRequest struct {
	Group       string
	WithOffsets bool
}

// DeleteGroup deletes a group.
var DeleteGroup = declare(Spec{Name: "delete group", Class: Change},
	func(u *auth.User, r DeleteGroupRequest) error { return u.MayManageGroup(r.Group) }, (*call).deleteGroup)

func (c *call) deleteGroup(r DeleteGroupRequest, _ *None) error {
	return c.proposeAndAudit(&command.DeleteGroup{Name: r.Group, WithOffsets: r.WithOffsets},
		"deleted a group", zap.String("group", r.Group), zap.Bool("offsets", r.WithOffsets))
}

// GroupTopic names a consumer group and a topic.
type GroupTopic struct {
	Group, Topic string
}

// Unsubscribe says that a group no longer waits for a topic's messages.
var Unsubscribe = declare(Spec{Name: "unsubscribe", Class: Change},
	func(u *auth.User, r GroupTopic) error { return u.MayManageGroup(r.Group) }, (*call).unsubscribe)

func (c *call) unsubscribe(r GroupTopic, _ *None) error {
	return c.proposeAndAudit(&command.Unsubscribe{Group: r.Group, Topic: r.Topic},
		"an operator has unsubscribed a group", zap.String("group", r.Group), zap.String("topic", r.Topic))
}
