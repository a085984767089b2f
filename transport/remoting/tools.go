package remoting

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
)

// TopicConfigs answers [RequestTopicConfigs]. Without a total in its header, tools ask for no second page.
type TopicConfigs struct {
	Topics map[string]TopicConfig `json:"topicConfigTable"`
}

// ProducerGroupHeader heads [RequestProducerConnections].
type ProducerGroupHeader struct {
	Group string
}

func (h *ProducerGroupHeader) bind(b *binder) { bindText(b, "producerGroup", &h.Group, required) }

// ProducerConnections answers [RequestProducerConnections].
type ProducerConnections struct {
	Connections []Connection `json:"connectionSet"`
}

// Producers answers [RequestProducers].
type Producers struct {
	ByGroup map[string][]ProducerClient `json:"data"`
}

// ProducerClient is one client of a producer group.
type ProducerClient struct {
	ClientID   string `json:"clientId"`
	Address    string `json:"remoteIP"`
	SeenMillis int64  `json:"lastUpdateTimestamp"`
	Library
}

// ConsumeNowHeader heads [RequestConsumeNow].
type ConsumeNowHeader struct {
	Group    string
	ClientID string
	OffsetID string
	Broker   string // which the client needs, and the server adds
}

func (h *ConsumeNowHeader) bind(b *binder) {
	bindText(b, "consumerGroup", &h.Group, required)
	bindText(b, "clientId", &h.ClientID, required)
	bindText(b, "msgId", &h.OffsetID, required)
	bindText(b, "brokerName", &h.Broker, optional)
}

// StatsHeader heads [RequestStats].
type StatsHeader struct {
	Name string // what is counted
	Key  string // the cluster, a topic, or TOPIC@GROUP
}

func (h *StatsHeader) bind(b *binder) {
	bindText(b, "statsName", &h.Name, required)
	bindText(b, "statsKey", &h.Key, required)
}

// Stats answers [RequestStats].
type Stats struct {
	Minute StatsSum `json:"statsMinute"`
	Hour   StatsSum `json:"statsHour"`
	Day    StatsSum `json:"statsDay"`
}

// StatsSum is a count over some time.
type StatsSum struct {
	Sum       int64   `json:"sum"`
	PerSecond float64 `json:"tps"`
}

// AllConsumeStats answers [RequestAllConsumeStats].
type AllConsumeStats struct {
	Groups map[string]ConsumeStats
}

func (s AllConsumeStats) encode() []byte {
	var groups [][]byte
	var lag int64
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		groups = append(groups, fmt.Appendf(nil, "{%s:[%s]}", EncodeBody(name), EncodeBody(s.Groups[name])))
		for _, q := range s.Groups[name].Queues {
			lag += q.End - q.Next
		}
	}
	return fmt.Appendf(nil, `{"consumeStatsList":[%s],"totalDiff":%d}`, bytes.Join(groups, []byte(",")), lag)
}

// AccountFilterHeader heads [RequestListAccounts].
type AccountFilterHeader struct {
	Name string // a part of the user's name
}

func (h *AccountFilterHeader) bind(b *binder) { bindText(b, "filter", &h.Name, optional) }

// Account is a user as RocketMQ 5 shows one.
type Account struct {
	Name   string `json:"username"`
	Type   string `json:"userType"` // Super or Normal
	Status string `json:"userStatus"`
}

// ACLFilterHeader heads [RequestListACLs]. Each field is a part of what is looked for.
type ACLFilterHeader struct {
	Subject, Resource string
}

func (h *ACLFilterHeader) bind(b *binder) {
	bindText(b, "subjectFilter", &h.Subject, optional)
	bindText(b, "resourceFilter", &h.Resource, optional)
}

// ACL is a user's rights as RocketMQ 5 shows them.
type ACL struct {
	Subject  string      `json:"subject"`
	Policies []ACLPolicy `json:"policies"`
}

// ACLPolicy is a list of entries.
type ACLPolicy struct {
	Type    string     `json:"policyType"`
	Entries []ACLEntry `json:"entries"`
}

// ACLEntry decides some actions on the resources that match a pattern.
type ACLEntry struct {
	Resource  string   `json:"resource"`
	Actions   []string `json:"actions"`
	SourceIPs []string `json:"sourceIps"`
	Decision  string   `json:"decision"`
}
