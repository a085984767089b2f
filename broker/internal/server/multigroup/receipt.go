package multigroup

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
)

// Receipt names a lease, in whichever Raft group. No client looks inside its text.
type Receipt struct {
	Broker string
	core.Receipt
}

// String puts the broker's name last, since it alone may have a space.
func (r Receipt) String() string {
	return fmt.Sprintf("%d %d %d %s %s", r.Token, r.Offset, r.Queue.ID, r.Queue.Topic, r.Broker)
}

// ParseReceipt undoes [Receipt.String].
func ParseReceipt(text string) (r Receipt, ok bool) {
	fields := strings.SplitN(text, " ", 5)
	if len(fields) != 5 {
		return r, false
	}
	token, tokenErr := strconv.ParseInt(fields[0], 10, 64)
	offset, offsetErr := strconv.ParseInt(fields[1], 10, 64)
	queue, queueErr := strconv.ParseInt(fields[2], 10, 32)
	if cmp.Or(tokenErr, offsetErr, queueErr) != nil {
		return r, false
	}
	return Receipt{fields[4], core.Receipt{Queue: core.Queue{Topic: fields[3], ID: int32(queue)}, Offset: offset, Token: token}}, true
}

// Ack acknowledges receipts with one call of ask for each Raft group. For each receipt it returns
// nil, the failure of that call, or stale's error if the receipt is malformed or was not accepted.
func Ack(group string, receipts []string, ask func(broker string, ack core.AckRequest) ([]bool, error), stale func(receipt string) error) []error {
	outcomes := make([]error, len(receipts))
	leases, indexes := map[string][]core.Receipt{}, map[string][]int{}
	for i, text := range receipts {
		if r, ok := ParseReceipt(text); ok {
			leases[r.Broker], indexes[r.Broker] = append(leases[r.Broker], r.Receipt), append(indexes[r.Broker], i)
		} else {
			outcomes[i] = stale(text)
		}
	}
	for broker := range leases {
		accepted, err := ask(broker, core.AckRequest{Group: group, Receipts: leases[broker]})
		for n, i := range indexes[broker] {
			outcomes[i] = err
			if err == nil && !accepted[n] || errors.Is(err, ErrNoBroker) {
				outcomes[i] = stale(receipts[i])
			}
		}
	}
	return outcomes
}

// ErrNoBroker is for a request that names a Raft group which the cluster does not have.
var ErrNoBroker = transport.Errorf(transport.ReplyNotFound, "the cluster has no broker of that name")
