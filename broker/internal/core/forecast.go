package core

import (
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// maxForecastCount is how many messages a forecast counts before it estimates.
const maxForecastCount = 500_000

// ForecastRequest divides the time from now into buckets.
type ForecastRequest struct {
	Topic      string // empty for all that the caller may see
	StepMillis int64
	Buckets    int32
}

// Forecast counts the pending messages that fall due in each bucket.
var Forecast = declare(Spec{Name: "forecast", Class: Repeatable, Metric: metrics.Query},
	func(u *auth.User, r ForecastRequest) error { return maySeeTopicOrScope(u, r.Topic) }, asReport((*call).forecast))

func (c *call) forecast(r ForecastRequest) (transport.Forecast, error) {
	if r.Buckets < 1 || r.Buckets > transport.MaxForecastBuckets || r.StepMillis < 1 || r.StepMillis > 2*command.MaxDelay.Milliseconds()/int64(r.Buckets) {
		return transport.Forecast{}, invalidf("a forecast cannot have %d buckets of %d ms; give 1 to %d, which together span at most twenty years",
			r.Buckets, r.StepMillis, transport.MaxForecastBuckets)
	}
	return c.state.View().Forecast(fsm.ForecastQuery{
		Topic: r.Topic, Include: c.scope().hasTopic, Now: c.cluster.Now().Truncate(time.Millisecond),
		Step: time.Duration(r.StepMillis) * time.Millisecond, Buckets: int(r.Buckets), MaxCounted: maxForecastCount,
	})
}
