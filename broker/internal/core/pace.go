package core

import (
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// PauseRequest stops or resumes the release of a topic's delayed messages.
type PauseRequest struct {
	Topic  string
	Paused bool
}

// PauseReleases pauses or resumes.
var PauseReleases = declare(Spec{Name: "pause releases", Class: Change},
	func(u *auth.User, r PauseRequest) error { return u.MayManageTopic(r.Topic) }, (*call).pauseReleases)

func (c *call) pauseReleases(r PauseRequest, _ *None) error {
	return c.proposeAndAudit(&command.PauseReleases{Topic: r.Topic, Paused: r.Paused},
		"an operator has paused or resumed a topic's releases", zap.String("topic", r.Topic), zap.Bool("paused", r.Paused))
}

// ReleaseRateRequest limits the rate at which a topic's delayed messages are released.
type ReleaseRateRequest struct {
	Topic     string
	PerSecond int64 // 0 for no limit
}

// LimitReleases sets or removes the limit.
var LimitReleases = declare(Spec{Name: "limit releases", Class: Change},
	func(u *auth.User, r ReleaseRateRequest) error { return u.MayManageTopic(r.Topic) }, (*call).limitReleases)

func (c *call) limitReleases(r ReleaseRateRequest, _ *None) error {
	return c.proposeAndAudit(&command.LimitReleases{Topic: r.Topic, PerSecond: r.PerSecond},
		"an operator has set a topic's release rate", zap.String("topic", r.Topic), zap.Int64("perSecond", r.PerSecond))
}

// holdOn says what an operator has done to keep a topic's pending message waiting, if anything.
func (l *leader) holdOn(topic string, overdue bool) transport.Hold {
	view := l.state.View()
	switch pace := view.Pace(topic); {
	case view.ReleasesHeld():
		return transport.HoldRestored
	case pace.Paused:
		return transport.HoldPaused
	case pace.PerSecond > 0 && overdue:
		return transport.HoldRateLimited
	}
	return ""
}
