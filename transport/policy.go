package transport

import (
	"errors"
	"fmt"
	"math"
)

// PolicyChange changes a consumer group's policy. What it leaves out stays as it is.
type PolicyChange struct {
	// Reset first returns the whole policy to the default.
	Reset bool `json:"reset,omitempty"`

	// Attempts is how often a message is delivered before it becomes a dead letter.
	Attempts *int `json:"attempts,omitempty"`
	// Delays are the pauses between those attempts.
	Delays Backoff `json:"delays,omitempty"`
	// FIFO keeps a queue from leasing out anything while one of its messages is hidden.
	FIFO *bool `json:"fifo,omitempty"`
}

// Check returns an error unless a broker would accept c.
func (c PolicyChange) Check() error {
	switch {
	case !c.Reset && !c.Sets():
		return errors.New("there is nothing to change; give attempts, delays, fifo or reset")
	case c.Attempts != nil && (*c.Attempts < 1 || *c.Attempts > math.MaxInt32):
		return fmt.Errorf("the number of attempts is %d; give 1 to %d", *c.Attempts, math.MaxInt32)
	}
	return c.Delays.Check()
}

// Sets reports whether c gives any value.
func (c PolicyChange) Sets() bool { return c.Attempts != nil || len(c.Delays) > 0 || c.FIFO != nil }
