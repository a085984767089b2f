package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Groups describes every consumer group, in order of name: its members, whether
// it is switched on, and its lag in each topic.
func (c *Client) Groups(ctx context.Context) ([]transport.GroupReport, error) {
	results, err := listAll(ctx, c, "list the groups", remoting.RequestGroups, func(g transport.GroupReport) string { return g.Name })
	return merge.Groups(results), err
}

// Group describes a consumer group, with its lag in each queue. If there is no
// such group, the error matches [ErrNotFound].
func (c *Client) Group(ctx context.Context, group string) (transport.GroupReport, error) {
	what := fmt.Sprintf("describe the group %.130q", group)
	if err := transport.CheckGroup(group); err != nil {
		return transport.GroupReport{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	results, err := query[transport.GroupReport](ctx, c, what, remoting.RequestGroups, &remoting.OverviewHeader{Name: group})
	return merge.Group(results), err
}

// CreateGroup creates a consumer group, as its first member would. It leaves one that exists as it is.
func (c *Client) CreateGroup(ctx context.Context, group string) error {
	// The request would switch a group on that is off.
	if _, err := c.Group(ctx, group); !errors.Is(err, ErrNotFound) {
		return err
	}
	body := remoting.EncodeBody(remoting.GroupConfig{Name: group, Enabled: true})
	return c.changeGroup(ctx, "create", group, remoting.NewRequest(remoting.RequestUpdateGroup, nil, body))
}

// SwitchGroup switches a group on or off. While it is off, its members stay and
// finish what they have pulled, but get nothing more, and its messages wait.
// If there is no such group, the error matches [ErrNotFound].
func (c *Client) SwitchGroup(ctx context.Context, group string, on bool) error {
	// The request would create a group whose name was mistyped.
	if _, err := c.Group(AllowPartial(ctx, nil), group); err != nil {
		return err
	}
	body := remoting.EncodeBody(remoting.GroupConfig{Name: group, Enabled: on})
	return c.changeGroup(ctx, "switch", group, remoting.NewRequest(remoting.RequestUpdateGroup, nil, body))
}

// ChangePolicy sets how a group's messages are retried, by every kind of consumer and in every
// Raft group. It creates a group that does not exist. [Client.Group] shows the policy.
func (c *Client) ChangePolicy(ctx context.Context, group string, change transport.PolicyChange) error {
	if err := change.Check(); err != nil {
		return describe(fmt.Sprintf("change the policy of the group %.130q", group), outcome.Refuse(ErrInvalid, "%w", err))
	}
	body := remoting.EncodeBody(remoting.PolicyRequest{Group: group, Change: change})
	return c.changeGroup(ctx, "change the policy of", group, remoting.NewRequest(remoting.RequestChangePolicy, nil, body))
}

// DeleteGroup deletes a group with its offsets, retries and dead letters. It is
// refused while the group has members. A group that does not exist is no error.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	frames := []*remoting.Frame{remoting.NewRequest(remoting.RequestDeleteGroup, &remoting.DeleteGroupHeader{Group: group, WithOffsets: true}, nil)}
	for _, topic := range []string{transport.RetryPrefix + group, transport.DeadLetterPrefix + group} {
		defer c.network.ForgetRoute(topic)
		frames = append(frames, remoting.NewRequest(remoting.RequestDeleteTopic, &remoting.TopicHeader{Topic: topic}, nil))
	}
	return c.changeGroup(ctx, "delete", group, frames...)
}

// ResetGroup moves a group, back or forward, to the first message that entered
// each of a topic's queues at or after a time. A time in the future skips all
// that is there. Running members follow once their running handlers have returned.
//
// If the group or the topic does not exist, the error matches [ErrNotFound].
// Of a broadcast, only the running members are moved, since each keeps its own offsets.
// A [Broadcast] consumer of this package joins no group, and is not moved.
func (c *Client) ResetGroup(ctx context.Context, group, topic string, to time.Time) error {
	header := &remoting.ResetOffsetHeader{Group: group, Topic: topic, Millis: max(millis.Ceil(to), 0), Force: true}
	return c.changeGroup(ctx, "reset", group, remoting.NewRequest(remoting.RequestResetOffset, header, nil))
}

// changeGroup carries out requests in order. Each is safe to repeat.
func (c *Client) changeGroup(ctx context.Context, verb, group string, frames ...*remoting.Frame) error {
	what := fmt.Sprintf("%s the group %.130q", verb, group)
	if err := transport.CheckGroup(group); err != nil {
		return describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	return c.changeEverywhere(ctx, what, frames...)
}
