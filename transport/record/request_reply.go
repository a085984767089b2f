package record

// The properties of a request that wants a reply. Its consumer copies the first two to that reply.
const (
	PropertyReplyTo       = "REPLY_TO_CLIENT" // the requester
	PropertyCorrelationID = "CORRELATION_ID"  // which of its requests
	PropertyCluster       = "CLUSTER"         // from which the consumer makes the name of the reply's topic
)
