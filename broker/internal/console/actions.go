package console

import (
	"context"
	"net/http"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/duration"
)

// How long, and how often, a change looks for a leader before it is attempted.
const (
	leaderTimeout  = 4 * time.Second
	leaderInterval = 100 * time.Millisecond
)

// awaitLeader lets a change be refused outright when there is no quorum. If it
// were attempted, its deadline would cut it short and leave its outcome unknown.
func (a api) awaitLeader(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	for {
		if status, err := a.client.Status(ctx); err == nil && status.Ready {
			return nil
		}
		select {
		case <-time.After(leaderInterval):
		case <-ctx.Done():
			return refusal(http.StatusServiceUnavailable, codeUnavailable,
				"no leader is serving; a majority of the nodes must be running and in touch")
		}
	}
}

// selection names pending messages, by exactly one of its fields.
type selection struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

func (s selection) selector() (client.Selector, error) {
	switch {
	case (s.ID == "") == (s.Key == ""):
		return client.Selector{}, invalid("give either id or key")
	case s.ID != "":
		return client.ByID(s.ID), nil
	default:
		return client.ByKey(s.Key), nil
	}
}

type amended struct {
	Changed int       `json:"changed"`
	Due     time.Time `json:"due,omitzero"` // after a move
}

func (a api) cancel(r *http.Request, body selection) (amended, error) {
	which, err := body.selector()
	if err != nil {
		return amended{}, err
	}
	count, err := a.client.Cancel(r.Context(), r.PathValue("topic"), which)
	return amended{Changed: count}, err
}

// moveBody has a new due time, in exactly one of its own fields.
type moveBody struct {
	selection
	After string    `json:"after"`
	At    time.Time `json:"at"`
}

func (b moveBody) when() (client.When, error) {
	if (b.After == "") == b.At.IsZero() {
		return nil, invalid(`give either after, such as "90s", or at, such as "2030-01-02T15:04:05Z"`)
	} else if b.After == "" {
		return client.At(b.At), nil
	}
	delay, err := duration.Parse(b.After)
	if err != nil {
		return nil, invalid(`after is %.40q; it must be a delay such as "0s", "90s" or "1h30m"`, b.After)
	}
	return client.After(delay), nil
}

func (a api) move(r *http.Request, body moveBody) (amended, error) {
	which, err := body.selector()
	if err != nil {
		return amended{}, err
	}
	to, err := body.when()
	if err != nil {
		return amended{}, err
	}
	moved, err := a.client.Move(r.Context(), r.PathValue("topic"), which, to)
	return amended{moved.Count, moved.Due}, err
}

type resendBody struct {
	ID string `json:"id"`
}

type resent struct {
	Sent bool `json:"sent"` // false if it had been sent again before
}

func (a api) resend(r *http.Request, body resendBody) (resent, error) {
	sent, err := a.client.Resend(r.Context(), r.PathValue("group"), body.ID)
	return resent{sent}, err
}

// switchBody is also the reply. On is a pointer so that {} switches nothing off.
type switchBody struct {
	On *bool `json:"on"`
}

func (a api) switchGroup(r *http.Request, body switchBody) (switchBody, error) {
	if body.On == nil {
		return body, invalid("give on, as true or false")
	}
	return body, a.client.SwitchGroup(r.Context(), r.PathValue("group"), *body.On)
}
