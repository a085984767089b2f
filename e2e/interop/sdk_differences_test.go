//go:build interop

package interop

import (
	"time"

	"github.com/tminusmq/tminus/transport/grpcwire"
)

// difference is an outcome on tminus, and the one on RocketMQ.
type difference[T any] struct{ onTminus, onRocketMQ T }

func (d difference[T]) at(s *sdkScene) T { return differs(s.scene, d.onTminus, d.onRocketMQ) }

type codes = difference[grpcwire.Code]

// Where tminus differs from RocketMQ 5.5 in gRPC and POP. A scenario checks each
// on both.
var (
	// Topics and groups need no set-up.
	sendToUnknownTopic = codes{grpcwire.Code_OK, grpcwire.Code_TOPIC_NOT_FOUND}
	takesUnknownGroup  = difference[bool]{true, false}
	// A topic takes every type of message.
	takesMixedTypes = difference[bool]{true, false}
	// Lite topics and priorities are left out.
	sendWithLiteTopicOrPriority = codes{grpcwire.Code_NOT_IMPLEMENTED, grpcwire.Code_OK}

	// A send that is repeated under one message id is stored once.
	copiesOfRepeatedSend = difference[int]{1, 2}
	// A delay may be longer than a day.
	sendForNextYear = codes{grpcwire.Code_OK, grpcwire.Code_ILLEGAL_DELIVERY_TIME}
	// A timer is never early. RocketMQ rounds it down to a second.
	timerMayBeEarlyBy = difference[time.Duration]{0, time.Second}

	// A route repeats the addresses that the client has, so it never changes.
	routeRepeatsEndpoints = difference[bool]{true, false}
	// No call depends on an earlier Telemetry, so a client can move to another node.
	heartbeatWithoutTelemetry = codes{grpcwire.Code_OK, grpcwire.Code_UNRECOGNIZED_CLIENT_TYPE}
	receiveWithoutTelemetry   = codes{grpcwire.Code_OK, grpcwire.Code_INTERNAL_SERVER_ERROR}

	// A poll may be shorter than 5 s, and a lease shorter than 10 s.
	takesShortPoll        = difference[bool]{true, false}
	receiveWithShortLease = codes{grpcwire.Code_OK, grpcwire.Code_ILLEGAL_INVISIBLE_TIME}
	// Rust's SDK is not told when a reply was sent, which it would take for the due time.
	rustGetsTimestamp = difference[bool]{false, true}
	// Bodies go out decompressed. RocketMQ calls zlib GZIP, and Node's SDK fails on that.
	encodingOfCompressedBody = difference[grpcwire.Encoding]{grpcwire.Encoding_IDENTITY, grpcwire.Encoding_GZIP}
	nodeReadsCompressedBody  = difference[bool]{true, false}

	// A receipt is good until the message is handed out again, even past its deadline.
	lateAck = codes{grpcwire.Code_OK, grpcwire.Code_INVALID_RECEIPT_HANDLE}
	// A receipt from before a change still acknowledges. RocketMQ says OK and redelivers.
	returnsAfterAckWithOlderReceipt = difference[bool]{false, true}
	// A refused change returns the receipt, because SDKs replace theirs regardless.
	refusedChangeReturnsReceipt = difference[bool]{true, false}

	// Node's SDK is given a policy that it understands.
	nodeFollowsRetryPolicy = difference[bool]{true, false}
	// A group's retry limit also holds for POP over Remoting.
	popHonoursRetryLimit = difference[bool]{true, false}
)
