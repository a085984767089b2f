package http

import (
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/transport"
)

func (r *request) activity() (transport.Activity, error) {
	answers, err := forward.FanOut(r.Context(), r.caller, core.Activity, core.None{})
	return merge.Activity(answers), describe(err, "read the activity")
}

func (r *request) forecast() (transport.Forecast, error) {
	step, buckets := time.Minute, int32(60)
	switch span := r.FormValue("span"); span {
	case "minute":
		step = time.Second
	case "hour", "":
	case "day":
		step, buckets = 30*time.Minute, 48
	default:
		return transport.Forecast{}, invalid("span is %.20q; it must be minute, hour or day", span)
	}
	answers, err := forward.FanOut(r.Context(), r.caller, core.Forecast,
		core.ForecastRequest{Topic: r.FormValue("topic"), StepMillis: step.Milliseconds(), Buckets: buckets})
	return merge.Forecast(answers), describe(err, "forecast what falls due")
}

func (r *request) topics() ([]transport.TopicReport, error) {
	answers, err := listAll(r, core.ReportTopics, func(t transport.TopicReport) string { return t.Name })
	return list(merge.Topics(answers)), describe(err, "list the topics")
}

func (r *request) topic() (transport.TopicReport, error) {
	topic, err := r.topicName()
	if err != nil {
		return transport.TopicReport{}, err
	}
	answers, err := forward.FanOut(r.Context(), r.caller, core.ReportTopic, topic)
	return merge.Topic(answers), describe(err, "describe the topic %q", topic)
}

// listAll gathers the pages of every Raft group's list, which is in order of name.
func listAll[T any](r *request, op *core.Operation[string, []T], name func(T) string) ([]merge.Answer[[]T], error) {
	ask := fanout.AllPages(name, func(last string) fanout.Ask[[]T] { return forward.Ask(r.caller, op, last) })
	return fanout.Call[[]T]{Brokers: r.caller.BrokersWithMessages, Ask: ask}.Run(r.Context())
}
