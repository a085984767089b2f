package grpc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

func TestAnSDKIsToldTheGroupsPolicy(t *testing.T) {
	policy := core.GroupPolicy{MaxRetries: 4, Delays: transport.Backoff{2 * time.Second, time.Minute}}
	java := retryBackoff(policy, &wire.UA{Language: wire.Language_JAVA})
	var told transport.Backoff
	for _, delay := range java.GetCustomizedBackoff().GetNext() {
		told = append(told, delay.AsDuration())
	}
	assert.EqualValues(t, 5, java.GetMaxAttempts())
	assert.Equal(t, policy.Delays, told)

	node := retryBackoff(policy, &wire.UA{Language: wire.Language_NODE_JS}).GetExponentialBackoff()
	assert.Equal(t, policy.Delays, transport.Backoff{node.GetInitial().AsDuration(), node.GetMax().AsDuration()})
	assert.Len(t, retryBackoff(core.GroupPolicy{}, nil).GetCustomizedBackoff().GetNext(), 18)
}
