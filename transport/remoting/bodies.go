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

// Route answers [RequestRoute].
type Route struct {
	transport.Route

	// FilterServers is always empty, but Java clients fail without it.
	FilterServers struct{} `json:"filterServerTable"`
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
