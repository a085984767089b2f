package http

import (
	"cmp"
	"crypto/rand"
	mathrand "math/rand/v2"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/msgjson"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/internal/duration"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/transport"
)

const (
	maxReceived      = 100 // so that their receipts fit one acknowledgement
	longestWait      = 20 * time.Second
	defaultInvisible = "30s"

	// holdEach is how long a poll stays with one of several Raft groups. To hold it in all
	// at once could lease more messages than were asked for, at the cost of an attempt each.
	holdEach = 100 * time.Millisecond
)

type receiveBody struct {
	Group     string `json:"group"`
	Max       *int32 `json:"max,omitempty"`
	Wait      string `json:"wait,omitempty"`
	Invisible string `json:"invisible,omitempty"`
	Tags      string `json:"tags,omitempty"`
	SQL       string `json:"sql,omitempty"`
}

type received struct {
	Messages []leased `json:"messages"`
}

type leased struct {
	msgjson.Message
	Receipt string `json:"receipt"`
}

func parseDuration(field, text string) (time.Duration, error) {
	d, err := duration.Parse(text)
	if err != nil {
		return 0, invalid("%s: %v", field, err)
	}
	return d, nil
}

// parse leaves to the core what that checks for every protocol.
func (b receiveBody) parse(topic string) (poll core.ReceiveRequest, wait time.Duration, _ error) {
	wait, waitErr := parseDuration("wait", cmp.Or(b.Wait, "0s"))
	invisible, err := parseDuration("invisible", cmp.Or(b.Invisible, defaultInvisible))
	poll = core.ReceiveRequest{
		Group: b.Group, Topic: topic, QueueID: -1, MaxMessages: *cmp.Or(b.Max, new(int32(1))), InvisibleMillis: millis.Delay(invisible),
		Subscription: core.Subscription{Topic: topic, FilterKind: transport.FilterTag, Filter: cmp.Or(b.Tags, "*")},
	}
	switch {
	case b.Group == "":
		err = invalid("give group, the name that the consumers who share this work have in common")
	case wait > longestWait:
		err = invalid("wait is %s; the limit is %s", wait, longestWait)
	case poll.MaxMessages < 1 || poll.MaxMessages > maxReceived:
		err = invalid("max is %d; it must be from 1 to %d", poll.MaxMessages, maxReceived)
	case b.SQL != "" && b.Tags != "":
		err = invalid("give tags or sql, not both")
	case b.SQL != "":
		poll.Subscription.FilterKind, poll.Subscription.Filter = transport.FilterSQL, b.SQL
	}
	return poll, wait, cmp.Or(waitErr, err)
}

func (r *request) receive(body receiveBody) (received, error) {
	topic, err := r.topicName()
	if err != nil {
		return received{}, err
	}
	poll, wait, err := body.parse(topic)
	if err != nil {
		return received{}, err
	}
	if wait > 0 {
		if !r.server.polls.TryAcquire(1) {
			return received{}, refusal(http.StatusServiceUnavailable, codeUnavailable,
				"this node holds all the polls that it has room for; try again shortly, or use another node")
		}
		defer r.server.polls.Release(1)
	}
	messages, err := r.poll(poll, time.Now().Add(wait))
	return received{list(messages)}, describe(err, "receive from %q", topic)
}

// poll asks the Raft groups that are up in turn, each at least once, until one has messages.
func (r *request) poll(poll core.ReceiveRequest, until time.Time) ([]leased, error) {
	first := mathrand.IntN(1 << 16) // or a backlog in one would starve the rest
	for turn := 0; ; turn++ {
		all, err := r.caller.BrokersWithMessages(r.Context())
		if err != nil {
			return nil, err
		}
		brokers := all.Up
		if len(brokers) == 0 {
			brokers = []string{r.server.BrokerName} // the poll waits there for the end of the election
		}
		hold := max(time.Until(until), 0)
		switch {
		case hold == 0 && turn >= len(brokers):
			return nil, nil
		case len(brokers) > 1 && turn < len(brokers):
			hold = 0
		case len(all.All()) > 1:
			hold = min(hold, holdEach)
		}
		poll.HoldMillis, poll.AttemptID = millis.Delay(hold), rand.Text()
		if messages, err := r.lease(brokers[(first+turn)%len(brokers)], poll); err != nil || len(messages) > 0 {
			return messages, err
		}
	}
}

func (r *request) lease(broker string, poll core.ReceiveRequest) (messages []leased, _ error) {
	reply, err := forward.Ask(r.caller, core.Receive, poll)(r.Context(), broker)
	for _, d := range reply.Deliveries {
		m, err := msgjson.Decode(d.Record, poll.Topic, d.Attempt)
		if err != nil {
			r.server.Logger.Warn("a body cannot be decompressed, so its message becomes a dead letter", zap.String("group", poll.Group), zap.Error(err))
			// If this fails, the lease expires, and the next attempt comes here again.
			_, _ = forward.Ask(r.caller, core.GiveUp, core.GiveUpRequest{Group: poll.Group, Receipt: d.Receipt})(r.Context(), broker)
			continue
		}
		messages = append(messages, leased{m, multigroup.Receipt{Broker: broker, Receipt: d.Receipt}.String()})
	}
	return messages, err
}
