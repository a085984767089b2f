package leader

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// maxForecastCount is how many messages a forecast counts before it estimates.
const maxForecastCount = 500_000

func (c *call) forecast() error {
	var h remoting.ForecastHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if h.Buckets < 1 || h.Buckets > transport.MaxForecastBuckets || h.StepMillis < 1 || h.StepMillis > 2*command.MaxDelay.Milliseconds()/int64(h.Buckets) {
		return invalid(fmt.Errorf("a forecast cannot have %d buckets of %d ms; give 1 to %d, which together span at most twenty years",
			h.Buckets, h.StepMillis, transport.MaxForecastBuckets))
	}
	return query(c, func() (transport.Forecast, error) {
		return c.state.View().Forecast(fsm.ForecastQuery{
			Topic: h.Topic, Now: c.cluster.Now().Truncate(time.Millisecond),
			Step: time.Duration(h.StepMillis) * time.Millisecond, Buckets: int(h.Buckets), MaxCounted: maxForecastCount,
		})
	})
}
