package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tminusmq/tminus/client"
)

// sendOutcome is one line of the output of "tminus send --json".
type sendOutcome struct {
	Line    int    `json:"line,omitempty"`
	Outcome string `json:"outcome"` // done, refused or unknown
	Error   string `json:"error,omitempty"`

	ID       string    `json:"id,omitempty"`
	OffsetID string    `json:"offsetId,omitempty"`
	Topic    string    `json:"topic"`
	Queue    *int      `json:"queue,omitempty"`
	Offset   *int64    `json:"offset,omitempty"`
	Due      time.Time `json:"due,omitzero"`
	Past     bool      `json:"past,omitempty"` // Due had passed, so it is delivered now
	Replaced int       `json:"replaced,omitempty"`
}

// sendReport prints what became of each message, and sums up the failures.
type sendReport struct {
	out   io.Writer
	topic string
	json  bool

	count, failures int
	worst           error // the first whose outcome is unknown, or else the first
	writeErr        error
}

func (r *sendReport) add(line int, isPast bool, receipt client.Receipt, err error) {
	r.count++
	outcome := sendOutcome{Line: line, Topic: r.topic}
	if err == nil {
		outcome.Outcome, outcome.ID, outcome.OffsetID = "done", receipt.ID, receipt.OffsetID
		outcome.Queue, outcome.Due, outcome.Replaced = &receipt.Queue, receipt.Due, receipt.Replaced
		if receipt.Offset >= 0 {
			outcome.Offset = &receipt.Offset
		}
		outcome.Past = isPast
	} else {
		r.failures++
		outcome.Outcome, outcome.Error = "refused", err.Error()
		unknown := errors.Is(err, client.ErrUnknown)
		if unknown {
			outcome.Outcome = "unknown"
		}
		if r.worst == nil || unknown && !errors.Is(r.worst, client.ErrUnknown) {
			r.worst = atLine(line, err)
		}
	}
	if r.writeErr == nil {
		r.writeErr = r.print(outcome)
	}
}

func (r *sendReport) print(o sendOutcome) error {
	if r.json {
		return writeJSON(r.out, o)
	}
	if o.Error != "" {
		return nil
	}
	text := fmt.Sprintf("sent %s to %s", o.ID, o.Topic)
	if o.Line > 0 {
		text = fmt.Sprintf("line %d: %s", o.Line, text)
	}
	if !o.Due.IsZero() {
		text += ", due " + o.Due.Format(timeLayout)
	}
	if o.Past {
		text += "; that has passed, so it is delivered now"
	}
	if o.Replaced > 0 {
		text += ", in place of " + plural(o.Replaced, "message")
	}
	_, err := fmt.Fprintln(r.out, text)
	return err
}

func (r *sendReport) err() error {
	switch {
	case r.failures > 1:
		return fmt.Errorf("%d of %d messages failed; %w", r.failures, r.count, r.worst)
	case r.failures == 1:
		return r.worst
	default:
		return r.writeErr
	}
}

// atLine names the line of input that an error is about, if there is one.
func atLine(line int, err error) error {
	if line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}
