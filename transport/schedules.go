package transport

import (
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/internal/duration"
)

const maxScheduleNameBytes = 127

// CheckScheduleName says what is wrong with a schedule's name, if anything.
func CheckScheduleName(name string) error { return checkName("schedule", name, maxScheduleNameBytes) }

// Schedule sends one message to a topic again and again. Each of those times is an occurrence.
type Schedule struct {
	Name  string `json:"name"` // unique in the cluster
	Topic string `json:"topic"`

	// Exactly one of Every and Cron is set. Intervals count from Start, or else
	// from when the schedule was added.
	Every Interval `json:"every,omitempty"`
	Cron  string   `json:"cron,omitempty"`
	Zone  string   `json:"zone,omitempty"` // of Cron, such as "Europe/Berlin"; UTC if it is empty

	Start  time.Time    `json:"start,omitzero"`   // no occurrence is before it
	End    time.Time    `json:"end,omitzero"`     // nor after this
	Count  int64        `json:"count,omitempty"`  // how many to send in all; 0 for no limit
	Missed MissedPolicy `json:"missed,omitempty"` // [MissedAll] if it is empty

	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Body       []byte            `json:"bodyBase64,omitempty"`
}

// Interval is a duration whose JSON is text, such as "1h30m" or "2d".
type Interval time.Duration

func (i Interval) String() string { return time.Duration(i).String() }

// MarshalText implements [encoding.TextMarshaler].
func (i Interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *Interval) UnmarshalText(text []byte) error {
	d, err := duration.Parse(string(text))
	*i = Interval(d)
	return err
}

// MissedPolicy says what becomes of the occurrences that an outage has held up.
type MissedPolicy string

// The policies. What one leaves out is counted in [ScheduleReport.Skipped].
const (
	MissedAll    MissedPolicy = "all"    // each is sent, in order
	MissedLatest MissedPolicy = "latest" // of those that are due, only the last is sent
	MissedNone   MissedPolicy = "none"   // nor is the last, if it is over a minute late
)

// ScheduleField names a part of a [Schedule] that can be changed.
type ScheduleField string

// The fields. To set an interval clears the expression and the zone, and to set an
// expression clears the interval.
const (
	FieldEvery      ScheduleField = "every"
	FieldCron       ScheduleField = "cron"
	FieldZone       ScheduleField = "zone"
	FieldStart      ScheduleField = "start"
	FieldEnd        ScheduleField = "end"
	FieldCount      ScheduleField = "count"
	FieldMissed     ScheduleField = "missed"
	FieldTag        ScheduleField = "tag"
	FieldKeys       ScheduleField = "keys"
	FieldProperties ScheduleField = "properties"
	FieldBody       ScheduleField = "body"
)

// ScheduleChange gives some fields of the schedule that it names the values that it has.
type ScheduleChange struct {
	Schedule
	Fields []ScheduleField `json:"fields"`
}

// ScheduleRef names a schedule. Rights go by the topic, so it must be the schedule's.
type ScheduleRef struct {
	Name  string `json:"name"`
	Topic string `json:"topic"`
}

// SchedulePause pauses or resumes a schedule.
type SchedulePause struct {
	ScheduleRef
	Paused bool `json:"paused"`
}

// ScheduleRun sends a schedule's message once, outside its times.
type ScheduleRun struct {
	ScheduleRef
	IdempotencyKey string `json:"idempotencyKey"`
}

// ScheduleReceipt answers a [ScheduleRun].
type ScheduleReceipt struct {
	ID string `json:"id"` // of the message
}

// ScheduleState says whether a schedule sends.
type ScheduleState string

// The states of a schedule.
const (
	ScheduleActive   ScheduleState = "active"
	ScheduleBlocked  ScheduleState = "blocked" // its occurrences wait, for [ScheduleReport.Reason]
	SchedulePaused   ScheduleState = "paused"
	ScheduleFinished ScheduleState = "finished" // by its end or its count
)

// ScheduleReport is a schedule and how far it has come. In a list it has nothing of
// the message. The body and the properties are only for those who may read the topic.
type ScheduleReport struct {
	Schedule
	Broker  string        `json:"broker"` // the Raft group that holds it
	State   ScheduleState `json:"state"`
	Reason  string        `json:"reason,omitempty"`
	Created time.Time     `json:"created"`

	Sent    int64       `json:"sent"`
	Skipped int64       `json:"skipped"`        // by its policy, or in a pause
	Last    time.Time   `json:"last,omitzero"`  // the planned time of the last that was sent
	Next    []time.Time `json:"next,omitempty"` // up to five; in a list, one
}

// TextScheduleReport is the JSON that people and scripts get, in which a body that is text stays text.
type TextScheduleReport struct {
	ScheduleReport
	Text string `json:"body,omitempty"`
}

// WithText moves the body to [TextScheduleReport.Text], if it is UTF-8.
func (r ScheduleReport) WithText() TextScheduleReport {
	shown := TextScheduleReport{ScheduleReport: r}
	if utf8.Valid(r.Body) {
		shown.Text, shown.Body = string(r.Body), nil
	}
	return shown
}

// ScheduleLookup is what one Raft group knows of a name.
type ScheduleLookup struct {
	Found    *ScheduleReport `json:"found,omitempty"`
	Writable bool            `json:"writable"` // it takes new schedules
}

// MaxSchedulePage limits a page of schedules.
const MaxSchedulePage = 1000

// ScheduleQuery asks for a page of schedules, in order of name.
type ScheduleQuery struct {
	Topic  string `json:"topic,omitempty"`  // only those of this topic
	Prefix string `json:"prefix,omitempty"` // only those whose names begin with this
	After  string `json:"after,omitempty"`  // only those whose names follow this
	Limit  int    `json:"limit"`            // from 1 to [MaxSchedulePage]
}
