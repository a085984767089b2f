package grpc

import (
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

// sendBackoff is that of RocketMQ's proxy. Java's producer takes none but an exponential one.
var sendBackoff = &wire.RetryPolicy{MaxAttempts: 3, Strategy: doubling(10*time.Millisecond, time.Second)}

func doubling(first, longest time.Duration) *wire.RetryPolicy_ExponentialBackoff {
	return &wire.RetryPolicy_ExponentialBackoff{ExponentialBackoff: &wire.ExponentialBackoff{
		Initial: durationpb.New(first), Max: durationpb.New(longest), Multiplier: 2,
	}}
}

// retryBackoff gives Node's SDK a rule in the place of the list. It ignores a list, and
// would then retry at once, or give up on an ordered message at its first failure.
func retryBackoff(policy core.GroupPolicy, sdk *wire.UA) *wire.RetryPolicy {
	delays := policy.LeaseDelays()
	backoff := &wire.RetryPolicy{MaxAttempts: min(policy.MaxRetries, math.MaxInt32-1) + 1}
	if sdk.GetLanguage() == wire.Language_NODE_JS {
		scale := time.Duration(1)
		if sdk.GetVersion() == "1.0.8" {
			scale = 1000 // it takes the seconds for milliseconds
		}
		backoff.Strategy = doubling(scale*delays[0], scale*slices.Max(delays))
		return backoff
	}
	list := new(wire.CustomizedBackoff)
	for _, delay := range delays {
		list.Next = append(list.Next, durationpb.New(delay))
	}
	backoff.Strategy = &wire.RetryPolicy_CustomizedBackoff{CustomizedBackoff: list}
	return backoff
}
