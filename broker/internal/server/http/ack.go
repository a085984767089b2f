package http

import (
	"errors"
	"net/http"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

var errStaleReceipt = refusal(http.StatusConflict, codeStaleReceipt,
	"the receipt was not issued to this group, or its message is done with or has been handed out again")

// onLease has the Raft group that a receipt names carry out an operation.
func onLease[A, R any](r *request, broker string, op *core.Operation[A, R], argument A) (reply R, _ error) {
	if !slices.ContainsFunc(r.server.Node.Brokers(), func(b transport.BrokerStatus) bool { return b.Name == broker }) {
		return reply, multigroup.ErrNoBroker
	}
	return forward.Ask(r.caller, op, argument).One(r.Context(), broker)
}

type ackBody struct {
	Receipts []string `json:"receipts"`
}

type acknowledged struct {
	Acknowledged int      `json:"acknowledged"`
	Stale        []string `json:"stale"` // the other receipts
}

func (r *request) ack(body ackBody) (acknowledged, error) {
	reply := acknowledged{Stale: []string{}}
	group, err := r.groupName()
	if err != nil {
		return reply, err
	}
	if count := len(body.Receipts); count < 1 || count > core.MaxReceipts {
		return reply, invalid("there are %d receipts; give 1 to %d", count, core.MaxReceipts)
	}
	ask := func(broker string, ack core.AckRequest) ([]bool, error) { return onLease(r, broker, core.Ack, ack) }
	for i, failure := range multigroup.Ack(group, body.Receipts, ask, func(string) error { return errStaleReceipt }) {
		switch {
		case failure == nil:
			reply.Acknowledged++
		case errors.Is(failure, errStaleReceipt):
			reply.Stale = append(reply.Stale, body.Receipts[i])
		case err == nil || errors.Is(failure, outcome.ErrUnknown):
			err = failure
		}
	}
	if err != nil && reply.Acknowledged > 0 {
		err = outcome.Mark(err, outcome.ErrUnknown)
	}
	return reply, describe(err, "acknowledge for %q", group)
}

type retryBody struct {
	Receipt string  `json:"receipt"`
	After   *string `json:"after,omitempty"`
}

type retried struct {
	DeadLetter  bool  `json:"deadLetter"`
	DelayMillis int64 `json:"delayMillis"`
}

func (r *request) retry(body retryBody) (retried, error) {
	group, err := r.groupName()
	if err != nil {
		return retried{}, err
	}
	receipt, ok := multigroup.ParseReceipt(body.Receipt)
	if !ok {
		return retried{}, invalid("receipt is %.200q; give the one that came with the message", body.Receipt)
	}
	retry := core.RetryRequest{Group: group, Receipt: receipt.Receipt}
	if body.After != nil {
		after, err := parseDuration("after", *body.After)
		if err != nil {
			return retried{}, err
		}
		retry.AfterMillis = new(millis.Delay(after))
	}
	reply, err := onLease(r, receipt.Broker, core.RetryLater, retry)
	if errors.Is(err, multigroup.ErrNoBroker) || transport.CodeOf(err) == transport.ReplyStaleReceipt {
		return retried{}, errStaleReceipt
	}
	return retried{reply.DeadLetter, reply.Delay.Milliseconds()}, describe(err, "retry for %q", group)
}
