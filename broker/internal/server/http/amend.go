package http

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/internal/duration"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/internal/outcome"
)

// selection names pending messages, by exactly one of its fields.
type selection struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

func (s selection) String() string {
	if s.Key != "" {
		return fmt.Sprintf("the key %.60q", s.Key)
	}
	return fmt.Sprintf("the id %.60q", s.ID)
}

func (r *request) selector(s selection) (core.Selector, error) {
	if (s.ID == "") == (s.Key == "") {
		return core.Selector{}, invalid("give either id or key")
	}
	topic, err := r.topicName()
	return core.Selector{Topic: topic, ID: s.ID, Key: s.Key}, err
}

type amended struct {
	Changed int       `json:"changed"`
	Due     time.Time `json:"due,omitzero"` // after a move
}

func (r *request) cancel(body selection) (amended, error) {
	which, err := r.selector(body)
	if err != nil {
		return amended{}, err
	}
	result, err := r.amend(core.AmendRequest{Selector: which, Cancel: true})
	if errors.Is(err, outcome.ErrCancelled) {
		return amended{}, nil
	}
	return amended{Changed: result.Changed}, describe(err, "cancel %s in %q", body, which.Topic)
}

// moveBody has a new due time, in exactly one of its own fields.
type moveBody struct {
	selection
	After string    `json:"after"`
	At    time.Time `json:"at"`
}

// when returns the new time as a delay or as a Unix time. The other is 0.
func (b moveBody) when() (afterMillis, atMillis int64, err error) {
	if (b.After == "") == b.At.IsZero() {
		return 0, 0, invalid(`give either after, such as "90s", or at, such as "2030-01-02T15:04:05Z"`)
	}
	if b.After == "" {
		if atMillis, err = millis.Due(b.At); err != nil {
			return 0, 0, invalid("%v", err)
		}
		return 0, atMillis, nil
	}
	delay, err := duration.Parse(b.After)
	if err != nil {
		return 0, 0, invalid(`after is %.40q; it must be a delay such as "0s", "90s" or "1h30m"`, b.After)
	}
	return millis.Delay(delay), 0, nil
}

func (r *request) move(body moveBody) (amended, error) {
	which, err := r.selector(body.selection)
	if err != nil {
		return amended{}, err
	}
	after, at, err := body.when()
	if err != nil {
		return amended{}, err
	}
	result, err := r.amend(core.AmendRequest{Selector: which, AfterMillis: after, AtMillis: at})
	return amended{result.Changed, inMillis(result.Due)}, describe(err, "move %s in %q", body.selection, which.Topic)
}

func (r *request) amend(change core.AmendRequest) (fanout.Amended, error) {
	change.IdempotencyKey = rand.Text()
	return multigroup.Amend(r.Context(), r.caller, change)
}
