package http

import (
	"cmp"
	"errors"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// defaultQueues is as for "tminus topic create".
const defaultQueues = 4

type createBody struct {
	Queues *int32 `json:"queues,omitempty"`
}

type created struct {
	Created bool `json:"created"` // false if it was there, and has been left as it was
}

func (r *request) createTopic(body createBody) (created, error) {
	topic, err := r.topicName()
	if err != nil {
		return created{}, err
	}
	_, lookErr := forward.FanOut(r.Context(), r.caller, core.GetTopic, topic)
	queues := *cmp.Or(body.Queues, new(int32(defaultQueues)))
	err = changeEverywhere(r, core.PutTopic, core.PutTopicRequest{
		TopicConfig: core.TopicConfig{Name: topic, ReadQueues: queues, WriteQueues: queues, Perm: transport.PermRead | transport.PermWrite},
		KeepQueues:  true, KeepPerm: true,
	})
	return created{errors.Is(lookErr, outcome.ErrNotFound)}, describe(err, "create the topic %q", topic)
}

type maxAgeBody struct {
	Age string `json:"age"` // "0" for none
}

func (r *request) setMaxAge(body maxAgeBody) (none struct{}, _ error) {
	topic, err := r.topicName()
	age, ageErr := parseDuration("age", body.Age)
	if err := cmp.Or(err, ageErr); err != nil {
		return none, err
	}
	err = changeEverywhere(r, core.SetMaxAge, core.MaxAgeRequest{Topic: topic, Millis: millis.Delay(age)})
	return none, describe(err, "set the maximum age of %q", topic)
}
