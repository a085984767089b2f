package transport

import "time"

// Activity is the last five minutes of the leader's work. It is not replicated,
// so a new leader starts afresh.
type Activity struct {
	NodeID  string   `json:"nodeId"`
	Samples []Sample `json:"samples"` // one a second, the oldest first

	// LastMinute is the lateness of the last 60 samples together.
	LastMinute Lateness `json:"lastMinute"`
}

// Sample is one second of an [Activity]. Its rates are in messages a second.
type Sample struct {
	At        time.Time `json:"at"`        // when it ended, by the cluster's clock
	Accepted  float64   `json:"accepted"`  // stored for producers
	Delivered float64   `json:"delivered"` // delayed ones, released to their queues
	Pulled    float64   `json:"pulled"`    // handed to consumers, once for each group
	Lateness  Lateness  `json:"lateness"`
}

// Lateness says how long after their due times messages were released. The
// percentiles are rounded up, by less than a tenth.
type Lateness struct {
	Count     int64   `json:"count"`
	P50Millis float64 `json:"p50Millis"`
	P99Millis float64 `json:"p99Millis"`
	MaxMillis float64 `json:"maxMillis"`
}
