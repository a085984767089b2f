package transport

import "time"

// BulkChange says how far a cancel or a move of many messages has come.
type BulkChange struct {
	ID      string    `json:"id"`
	Done    bool      `json:"done"`         // the counts are final
	Changed int64     `json:"changed"`      // messages that it has cancelled or moved
	TooLate int64     `json:"tooLate"`      // that were released before it came to them
	Due     time.Time `json:"due,omitzero"` // of a move that is no shift
}
