package http

import "github.com/tminusmq/tminus/broker/internal/core"

// pauseBody is also the reply. Paused is a pointer so that {} resumes nothing.
type pauseBody struct {
	Paused *bool `json:"paused"`
}

func (r *request) pauseReleases(body pauseBody) (pauseBody, error) {
	topic, err := r.topicName()
	if err != nil {
		return body, err
	}
	if body.Paused == nil {
		return body, invalid("give paused, as true or false")
	}
	err = changeEverywhere(r, core.PauseReleases, core.PauseRequest{Topic: topic, Paused: *body.Paused})
	return body, describe(err, "pause or resume the releases of %q", topic)
}

// releaseRateBody is also the reply. PerSecond is a pointer so that {} removes no limit.
type releaseRateBody struct {
	PerSecond *int64 `json:"perSecond"`
}

func (r *request) limitReleases(body releaseRateBody) (releaseRateBody, error) {
	topic, err := r.topicName()
	if err != nil {
		return body, err
	}
	if body.PerSecond == nil {
		return body, invalid("give perSecond, as a number of messages, or as 0 for no limit")
	}
	err = changeEverywhere(r, core.LimitReleases, core.ReleaseRateRequest{Topic: topic, PerSecond: *body.PerSecond})
	return body, describe(err, "set the release rate of %q", topic)
}
