package core

import (
	"cmp"
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

const maxProducerGroupBytes = 255

// The values of TRAN_MSG. A committed message has to keep the property, since
// consumers fill in its transaction id only if it is true. But a producer then
// sends it on just as it sends a half message. So we store a second spelling,
// which clients parse as true too, and which a new transaction overwrites.
const (
	transactionSent   = "true"
	transactionStored = "TRUE"
)

// opensTransaction tells a half message from one that came from a transaction,
// and that a consumer sends on.
func opensTransaction(p record.Properties, producerGroup string) bool {
	if p.Get(record.PropertyTransaction) != transactionSent {
		return false
	}
	// Version 1 stored the first spelling, as RocketMQ does. A new transaction
	// would have put its own group on the message. To take one for a plain send
	// would defeat its rollback, so a consumer must have left its mark too.
	_, wasConsumed := p.Lookup(record.PropertyMaxOffset)
	return !wasConsumed || p.Get(record.PropertyProducerGroup) == producerGroup
}

// prepareHalf turns a send into that of a half message.
func (c *call) prepareHalf(send *command.Send, r *SendRequest) error {
	m := &send.Messages[0]
	group := cmp.Or(r.Properties.Get(record.PropertyProducerGroup), r.ProducerGroup)
	switch {
	case r.Batch:
		return illegalf("a batch cannot be transactional")
	case m.ReplaceKey != "":
		return illegalf("a transactional message cannot replace others, because a rollback could not bring them back")
	case group == "" || len(group) > maxProducerGroupBytes || strings.ContainsAny(group, "\x01\x02"):
		return illegalf("a transactional message needs a producer group of 1 to %d bytes, which can be asked about it", maxProducerGroupBytes)
	}
	immunitySeconds, err := wholeNumber(m.Properties, record.PropertyCheckImmunity)
	if err != nil {
		return err
	}
	immunity := time.Duration(min(immunitySeconds, int64(command.MaxDelay/time.Second))) * time.Second
	send.CheckAfter = cmp.Or(immunity, c.config.TransactionTimeout)
	send.SysFlag |= record.FlagPrepared
	m.Properties = m.Properties.With(record.PropertyTransaction, transactionStored).With(record.PropertyProducerGroup, group)
	if !r.Unreachable {
		c.producers.add(c.session, group) // its first heartbeat may be 30 s away
	}
	return nil
}

// EndTransactionRequest names a half message by the position in its offset id.
type EndTransactionRequest struct {
	ProducerGroup string
	Position      int64
	Decision      record.SysFlag // [record.FlagCommitted] or [record.FlagRolledBack]; all else means "not known yet"
}

// EndTransaction commits or rolls back. It takes the right to send to the message's topic.
var EndTransaction = declare(Spec{Name: "end transaction", Class: Idempotent, Metric: metrics.Transaction}, anyUser, (*call).endTransaction)

func (c *call) endTransaction(r EndTransactionRequest, _ *None) error {
	if c.isRestricted() {
		if _, err := c.recordAt(r.Position, (*auth.User).MaySend); err != nil {
			return err
		}
	}
	end := &command.EndTransaction{Position: r.Position, ProducerGroup: r.ProducerGroup}
	switch r.Decision {
	case record.FlagCommitted:
		end.Decision = command.Commit
	case record.FlagRolledBack:
		end.Decision = command.Rollback
	default:
		return c.finish(nil) // the producer will be asked
	}
	return c.propose(end, nil)
}
