package transport

import (
	"strconv"
	"time"
)

// The requests behind an operator's questions. Each is answered with JSON, or
// with a header alone, and reflects all that was acknowledged before it.
const (
	RequestTopics      Code = 9040 // [OverviewHeader], answered with one [TopicReport] or a list
	RequestGroups      Code = 9041 // [OverviewHeader], answered with one [GroupReport] or a list
	RequestLife        Code = 9042 // [LifeHeader], answered with a list of [Life]
	RequestDeadLetters Code = 9043 // [DeadLettersHeader], answered with a [DeadLetterPage]
	RequestResend      Code = 9044 // [ResendHeader], answered with a [ResendReply]
	RequestForecast    Code = 9045 // [ForecastHeader], answered with a [Forecast]
)

// OverviewHeader heads [RequestTopics] and [RequestGroups].
type OverviewHeader struct {
	// Name asks for one topic or group, with its queues. Without it the reply
	// has the next page of them all, in order of name and without their queues.
	// An empty page is the last.
	Name  string
	After string // the last name on the page before
}

func (h *OverviewHeader) bind(b *binder) {
	bindText(b, "name", &h.Name, optional)
	bindText(b, "after", &h.After, optional)
}

// TopicReport describes a topic.
type TopicReport struct {
	Name       string    `json:"name"`
	QueueCount int       `json:"queueCount"`
	Readable   bool      `json:"readable"`
	Writable   bool      `json:"writable"`
	Messages   int64     `json:"messages"`         // in its queues now, consumed or not
	Total      int64     `json:"total"`            // that ever entered them
	NextDue    time.Time `json:"nextDue,omitzero"` // of its first pending message
	Groups     []string  `json:"groups"`           // that read it, or once did

	// MaxAgeMillis is the age at which its messages are dropped, consumed or not, or 0.
	MaxAgeMillis int64 `json:"maxAgeMillis"`

	Queues []QueueReport `json:"queues,omitempty"` // only when one topic is asked for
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

	DeadLetters int64 `json:"deadLetters"` // that retention has kept, sent again or not
	Dropped     int64 `json:"dropped"`     // messages that were ever removed while it waited for them
}

// MemberReport describes a member of a group.
type MemberReport struct {
	ClientID string `json:"clientId"`
	Address  string `json:"address,omitempty"` // empty while it has no connection
}

// Lag is what a group has yet to commit. It counts messages that the group's
// filter will pass over too.
type Lag struct {
	Behind int64     `json:"behind"`
	Oldest time.Time `json:"oldest,omitzero"` // when the first of them entered its queue
}

// TopicLag is a group's progress in one topic.
type TopicLag struct {
	Topic  string `json:"topic"`
	Filter string `json:"filter,omitempty"`
	Lag

	Queues []QueueLag `json:"queues,omitempty"` // only when one group is asked for
}

// QueueLag is a group's progress in one queue.
type QueueLag struct {
	Broker string `json:"broker,omitempty"` // only in a sum over several
	ID     int    `json:"id"`
	Offset int64  `json:"offset"` // the next that the group will consume
	Max    int64  `json:"max"`    // the next that the queue will give out
	Lag
}

// MaxForecastBuckets limits a [Forecast].
const MaxForecastBuckets = 120

// ForecastHeader heads [RequestForecast].
type ForecastHeader struct {
	Topic      string // empty for all
	StepMillis int64
	Buckets    int32
}

func (h *ForecastHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, optional)
	bindInt(b, "stepMillis", &h.StepMillis, required)
	bindInt(b, "buckets", &h.Buckets, required)
}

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
