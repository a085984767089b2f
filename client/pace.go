package client

import (
	"context"
	"fmt"

	"github.com/tminusmq/tminus/transport/remoting"
)

// PauseReleases keeps a topic's delayed messages pending, due or not, until
// [Client.ResumeReleases]. Sends, cancels and moves go on, and a message with no
// delay still enters the topic at once.
func (c *Client) PauseReleases(ctx context.Context, topic string) error {
	frame := remoting.NewRequest(remoting.RequestPauseReleases, &remoting.PauseHeader{Topic: topic, Paused: true}, nil)
	return c.changeEverywhere(ctx, fmt.Sprintf("pause the releases of %.130q", topic), frame)
}

// ResumeReleases ends a pause. What is overdue is released in order of due time, as
// fast as [Client.SetReleaseRate] allows.
func (c *Client) ResumeReleases(ctx context.Context, topic string) error {
	frame := remoting.NewRequest(remoting.RequestPauseReleases, &remoting.PauseHeader{Topic: topic}, nil)
	return c.changeEverywhere(ctx, fmt.Sprintf("resume the releases of %.130q", topic), frame)
}

// SetReleaseRate has each Raft group release at most perSecond of a topic's delayed
// messages in a second, from 1 to 1,000,000. Zero removes the limit.
func (c *Client) SetReleaseRate(ctx context.Context, topic string, perSecond int) error {
	frame := remoting.NewRequest(remoting.RequestLimitReleases, &remoting.ReleaseRateHeader{Topic: topic, PerSecond: int64(perSecond)}, nil)
	return c.changeEverywhere(ctx, fmt.Sprintf("set the release rate of %.130q", topic), frame)
}
