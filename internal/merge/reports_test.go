package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport"
)

func TestTheLeasesOfSeveralRaftGroupsAddUp(t *testing.T) {
	report := func(inFlight int64, fifo bool, retries int) transport.GroupReport {
		lag := transport.Lag{Behind: inFlight + 1, InFlight: inFlight}
		return transport.GroupReport{
			Lag: lag, FIFO: fifo, MaxRetries: retries, Redelivered: 5,
			Topics: []transport.TopicLag{{Topic: "orders", Leased: inFlight > 0, Lag: lag}},
		}
	}
	sum := addGroups(addGroups(report(0, true, 16), report(2, false, 3)), report(4, true, 16))
	lag := transport.Lag{Behind: 9, InFlight: 6}
	assert.Equal(t, lag, sum.Lag)
	assert.Equal(t, []transport.TopicLag{{Topic: "orders", Leased: true, Lag: lag}}, sum.Topics)
	assert.Equal(t, []any{false, 3, int64(15)}, []any{sum.FIFO, sum.MaxRetries, sum.Redelivered})
}
