package remoting

import (
	"encoding/json"

	"github.com/tminusmq/tminus/transport"
)

// EncodeBody returns the JSON form of one of this package's bodies. It has no
// whitespace, which the stock Go client cannot read in a route.
func EncodeBody(body any) []byte {
	if tabular, ok := body.(tableEncoder); ok {
		return tabular.encode()
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // only a type that JSON cannot express, never a value, gets here
	}
	return encoded
}

// DecodeBody reads f's JSON body. It returns a [*transport.ReplyError] if it cannot.
func (f *Frame) DecodeBody(body any) error {
	var err error
	if tabular, ok := body.(tableDecoder); ok {
		err = tabular.decode(f.Body)
	} else {
		err = json.Unmarshal(f.Body, body)
	}
	if err != nil {
		return transport.Errorf(transport.ReplyInvalidParameter, "the body is not the JSON that was expected: %v", err)
	}
	return nil
}

// Route answers [RequestRoute]: where a topic's queues are.
type Route struct {
	Brokers []RouteBroker `json:"brokerDatas"`
	Queues  []RouteQueues `json:"queueDatas"`

	// tminus lists the broker names that are down apart, where stock clients do
	// not look. Its own client needs them for final answers, and for order.
	AbsentBrokers []RouteBroker `json:"tminusAbsentBrokers,omitempty"`
	AbsentQueues  []RouteQueues `json:"tminusAbsentQueues,omitempty"`

	// FilterServers is always empty, but Java clients fail without it.
	FilterServers struct{} `json:"filterServerTable"`
}

// RouteBroker lists the replicas of one broker name. Clients send to id 0.
type RouteBroker struct {
	Addresses map[int64]string `json:"brokerAddrs"`
	Name      string           `json:"brokerName"`
	Cluster   string           `json:"cluster"`
}

// RouteQueues counts a topic's queues under one broker name.
type RouteQueues struct {
	Broker      string         `json:"brokerName"`
	Perm        transport.Perm `json:"perm"`
	ReadQueues  int32          `json:"readQueueNums"`
	WriteQueues int32          `json:"writeQueueNums"`
	SysFlag     int32          `json:"topicSysFlag"`
}

// ClusterInfo answers [RequestClusterInfo].
type ClusterInfo struct {
	Brokers  map[string]RouteBroker `json:"brokerAddrTable"`  // by broker name
	Clusters map[string][]string    `json:"clusterAddrTable"` // broker names by cluster name

	Absent []RouteBroker `json:"tminusAbsentBrokers,omitempty"` // as in a [Route]
	// Waiting names the brokers that are as in [transport.BrokerStatus.Waiting].
	Waiting []string `json:"tminusWaitingBrokers,omitempty"`
}

// TopicList answers [RequestTopicList].
type TopicList struct {
	Topics []string `json:"topicList"`
}

// FilterCheck is the body of [RequestCheckFilter].
type FilterCheck struct {
	ClientID     string       `json:"clientId"`
	Group        string       `json:"group"`
	Subscription Subscription `json:"subscriptionData"`
}

// ConsumerList answers [RequestConsumerList].
type ConsumerList struct {
	ClientIDs []string `json:"consumerIdList"`
}

// Queue names a queue in a body.
type Queue struct {
	Topic  string `json:"topic"`
	Broker string `json:"brokerName"`
	ID     int32  `json:"queueId"`
}

// QueueLocks is the body of [RequestLockQueues] and [RequestUnlockQueues].
type QueueLocks struct {
	Group    string  `json:"consumerGroup"`
	ClientID string  `json:"clientId"`
	Queues   []Queue `json:"mqSet"`
}

// GrantedLocks answers [RequestLockQueues].
type GrantedLocks struct {
	Queues []Queue `json:"lockOKMQSet"`
}
