package remoting

import "encoding/json"

// Heartbeat is the body of [RequestHeartbeat]: every group that a client is in.
type Heartbeat struct {
	ClientID  string     `json:"clientID"`
	Consumers []Consumer `json:"consumerDataSet"`
	Producers []Producer `json:"producerDataSet,omitempty"`
}

// Library is what a client is written with.
type Library struct {
	Language string `json:"language"`
	Version  int32  `json:"version"` // a position in RocketMQ's list of releases
}

// Producer is a client's part in one producer group.
type Producer struct {
	Group string `json:"groupName"`
}

// Consumer is a client's part in one group.
type Consumer struct {
	Group         string         `json:"groupName"`
	Type          string         `json:"consumeType"`
	Model         string         `json:"messageModel"`
	From          string         `json:"consumeFromWhere"`
	Subscriptions []Subscription `json:"subscriptionDataSet"`
}

// Subscription is a consumer's filter on one topic.
type Subscription struct {
	Topic       string `json:"topic"`
	FilterKind  string `json:"expressionType"`
	Filter      string `json:"subString"`
	Version     int64  `json:"subVersion"`
	ClassFilter bool   `json:"classFilterMode"`

	// Tags and their Java string hashes repeat a tag filter. RocketMQ needs
	// them; tminus reads Filter alone.
	Tags      []string      `json:"tagsSet,omitempty"`
	TagHashes []json.Number `json:"codeSet,omitempty"`
}
