//go:build interop

package interop

import (
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

var sdkCrossingScenarios = []sdkScenario{
	{name: "from-remoting", run: fromRemoting},
	{name: "to-remoting", run: toRemoting},
}

// crossing is long enough that a Remoting producer compresses it. None of the
// SDKs here compresses, so wireCompressed does that the other way.
var crossing = driver.Outgoing{
	Body: strings.Repeat("squeeze ", 2000), Tag: "paid", Keys: []string{"order-1", "user-2"}, Properties: map[string]string{"city": "Zürich"},
}

func (s *sdkScene) assertCrossed(receipt driver.Receipt, got driver.Delivery) {
	s.t.Helper()
	assert.Equal(s.t, receipt.ID, got.ID)
	assert.Equal(s.t, crossing.Body, got.Body)
	assert.Equal(s.t, crossing.Tag, got.Tag)
	assert.ElementsMatch(s.t, crossing.Keys, got.Keys)
	assert.Subset(s.t, got.Properties, crossing.Properties)
}

func fromRemoting(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	receipt := s.overRemoting().produce(driver.Sync, crossing)[0]
	require.NotZero(s.t, s.awaitStored(s.topic, 1)[0].SysFlag&record.FlagCompressed)

	a := s.joinSimple("a", driver.Subscription{})
	if s.client.family == nodeSDK && !nodeReadsCompressedBody.at(s) {
		_, err := a.poll(time.Minute)
		assert.ErrorContains(s.t, err, "incorrect header check")
	} else {
		got := a.receive(1, time.Minute)[0]
		s.assertCrossed(receipt, got)
		assert.NotContains(s.t, got.Properties, record.PropertyUniqueKey, "a system property passed for a user's")
	}
	a.leave()
}

func toRemoting(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	receipt := s.produce(driver.Sync, crossing)[0]
	a := s.overRemoting().join("a", driver.Subscription{})
	s.assertCrossed(receipt, a.await(1)[0])
	a.leave()
}
