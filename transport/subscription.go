package transport

// The values of a consumer's enumerations in a [remoting.Heartbeat].
const (
	ConsumePull = "CONSUME_ACTIVELY"
	ConsumePush = "CONSUME_PASSIVELY"
	ConsumePop  = "CONSUME_POP" // it receives messages under leases

	ModelClustering   = "CLUSTERING"
	ModelBroadcasting = "BROADCASTING"

	FromLastOffset  = "CONSUME_FROM_LAST_OFFSET"
	FromFirstOffset = "CONSUME_FROM_FIRST_OFFSET"
	FromTimestamp   = "CONSUME_FROM_TIMESTAMP"

	FilterTag = "TAG"
	FilterSQL = "SQL92"
)
