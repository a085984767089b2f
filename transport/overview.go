package transport

import (
	"strconv"
	"time"
)

// TopicReport describes a topic.
type TopicReport struct {
	Name       string    `json:"name"`
	QueueCount int       `json:"queueCount"`
	Readable   bool      `json:"readable"`
	Writable   bool      `json:"writable"`
	Messages   int64     `json:"messages"`         // in its queues now, consumed or not
	Total      int64     `json:"total"`            // that ever entered them
	Pending    int64     `json:"pending"`          // delayed and half messages, which have yet to enter them
	NextDue    time.Time `json:"nextDue,omitzero"` // of its first pending message
	Groups     []string  `json:"groups"`           // that read it, or once did

	// MaxAgeMillis is the age at which its messages are dropped, consumed or not, or 0.
	MaxAgeMillis int64 `json:"maxAgeMillis"`

	Paused      bool  `json:"paused"`      // its delayed messages are not released
	ReleaseRate int64 `json:"releaseRate"` // how many of them each Raft group may release in a second, or 0

	// These are there only when one topic is asked for. Unread counts the messages
	// that some group has yet to consume, or all if no group's progress is known.
	Unread int64         `json:"unread,omitempty"`
	Queues []QueueReport `json:"queues,omitempty"`
}

// QueueReport describes a queue, which holds the offsets from Min and below Max.
type QueueReport struct {
	Broker     string    `json:"broker,omitempty"` // only in a sum over several
	ID         int       `json:"id"`
	Min        int64     `json:"min"`
	Max        int64     `json:"max"`
	LastStored time.Time `json:"lastStored,omitzero"`
}

// GroupReport describes a consumer group.
type GroupReport struct {
	Name      string `json:"name"`
	On        bool   `json:"on"`
	Reason    string `json:"reason,omitempty"` // why it is off
	Broadcast bool   `json:"broadcast"`        // its members keep their own offsets, so it has no lag

	Members []MemberReport `json:"members"`
	Topics  []TopicLag     `json:"topics"` // with its retry topic, once that has been used
	Lag                    // over all of them

	DeadLetters int64 `json:"deadLetters"` // that need someone: neither sent again nor deleted
	Resent      int64 `json:"resent"`      // dead letters that were sent again, and are still listed
	Dropped     int64 `json:"dropped"`     // messages that were ever removed while it waited for them

	Webhook *WebhookReport `json:"webhook,omitempty"`

	// Its policy. MaxRetries counts for the topics that it leases and, with LimitsPulls, for the rest too.
	MaxRetries  int     `json:"maxRetries"`
	LimitsPulls bool    `json:"limitsPulls"`
	Delays      Backoff `json:"delays,omitempty"` // empty if they are up to each kind of consumer

	// These count only for the topics that it leases.
	FIFO        bool  `json:"fifo"`
	Redelivered int64 `json:"redelivered"` // how often a message has come again after its lease expired
}

// MemberReport describes a member of a group.
type MemberReport struct {
	ClientID string `json:"clientId"`
	Address  string `json:"address,omitempty"` // empty while it has no connection
}

// Lag is what a group has yet to commit or acknowledge. It counts messages that the group's
// filter will pass over too.
type Lag struct {
	Behind int64     `json:"behind"`
	Oldest time.Time `json:"oldest,omitzero"` // when the first of them entered its queue

	// InFlight counts those of them that were handed out under a lease.
	InFlight int64 `json:"inFlight"`
}

// TopicLag is a group's progress in one topic.
type TopicLag struct {
	Topic  string `json:"topic"`
	Filter string `json:"filter,omitempty"`
	Leased bool   `json:"leased"` // the group receives it by gRPC or POP, and does not pull it
	Lag

	Queues []QueueLag `json:"queues,omitempty"` // only when one group is asked for
}

// QueueLag is a group's progress in one queue.
type QueueLag struct {
	Broker string `json:"broker,omitempty"` // only in a sum over several
	ID     int    `json:"id"`
	Offset int64  `json:"offset"` // the first that the group has yet to commit or acknowledge
	Max    int64  `json:"max"`    // the next that the queue will give out
	Lag
}

// MaxForecastBuckets limits a [Forecast].
const MaxForecastBuckets = 120

// Forecast counts the pending messages by when they are due.
type Forecast struct {
	Now     time.Time `json:"now"`     // by the cluster's clock; the first bucket starts here
	Overdue Bucket    `json:"overdue"` // due before Now; From is when the oldest was
	Buckets []Bucket  `json:"buckets"`
}

// Bucket counts the messages that are due from one time until the next bucket's.
type Bucket struct {
	From      time.Time `json:"from,omitzero"`
	Count     int64     `json:"count"`
	Estimated bool      `json:"estimated"` // there were too many to count one by one
}

// CountText returns the count, and says so if it is estimated.
func (b Bucket) CountText() string {
	if b.Estimated {
		return "about " + strconv.FormatInt(b.Count, 10)
	}
	return strconv.FormatInt(b.Count, 10)
}
