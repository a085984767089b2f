package transport

import "time"

// State is what has become of a delayed message.
type State string

// The states of a delayed message. The last three are final.
const (
	StatePending   State = "pending"
	StateUndecided State = "undecided" // its transaction is neither committed nor rolled back
	StateDelivered State = "delivered"
	StateCancelled State = "cancelled"
	StateNotFound  State = "not found" // never sent, or its end is older than retention
)

// PendingPage is part of a topic's pending messages, in order of due time.
type PendingPage struct {
	Messages []PendingMessage `json:"messages"`
	Next     string           `json:"next,omitempty"` // empty on the last page
	Count    int64            `json:"count"`          // only for a count: of all that match
}

// PendingMessage describes a delayed message. Only a list by ID includes those
// that were delivered or cancelled, and says no more than OffsetID, State and Due.
type PendingMessage struct {
	Topic     string    `json:"topic"`
	ID        string    `json:"id"`       // its unique key
	OffsetID  string    `json:"offsetId"` // finds its record while it is pending
	State     State     `json:"state"`
	Due       time.Time `json:"due"`
	Level     int       `json:"level,omitempty"` // if it waits in a level's queue
	Queue     int32     `json:"queue"`
	Tag       string    `json:"tag,omitempty"`
	Keys      []string  `json:"keys,omitempty"`
	BodyBytes int       `json:"bodyBytes"`
}
