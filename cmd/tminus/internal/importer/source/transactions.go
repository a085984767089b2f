package source

import (
	"context"
)

const (
	halfTopic      = "RMQ_SYS_TRANS_HALF_TOPIC"
	checkerGroup   = "CID_RMQ_SYS_TRANS"
	abandonedTopic = "TRANS_CHECK_MAX_TIME_TOPIC"
)

// Transactions counts the half messages that the broker has yet to check off as
// decided, and those that it has given up on.
func (b *Broker) Transactions(ctx context.Context, c *Catalog) (unchecked, abandoned int64, _ error) {
	halves, err := b.stretch(ctx, halfTopic, 0)
	if err != nil {
		return 0, 0, err
	}
	halves.From = max(halves.From, c.offsets[halfTopic][checkerGroup][0])
	givenUp, err := b.stretch(ctx, abandonedTopic, 0)
	return halves.Len(), givenUp.Len(), err
}
