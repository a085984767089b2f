package leader

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// propertyImmunity lets a producer put off the first check, in seconds.
const propertyImmunity = "CHECK_IMMUNITY_TIME_IN_SECONDS"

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

// prepare turns a send into that of a half message.
func (c *call) prepare(send *command.Send, h *remoting.SendHeader) error {
	m := &send.Messages[0]
	group := cmp.Or(h.Properties.Get(record.PropertyProducerGroup), h.ProducerGroup)
	switch {
	case h.Batch:
		return illegal("a batch cannot be transactional")
	case m.ReplaceKey != "":
		return illegal("a transactional message cannot replace others, because a rollback could not bring them back")
	case group == "" || len(group) > maxProducerGroupBytes || strings.ContainsAny(group, "\x01\x02"):
		return illegal("a transactional message needs a producer group of 1 to %d bytes, which can be asked about it", maxProducerGroupBytes)
	}
	immunitySeconds, err := wholeNumber(m.Properties, propertyImmunity)
	if err != nil {
		return err
	}
	immunity := time.Duration(min(immunitySeconds, int64(command.MaxDelay/time.Second))) * time.Second
	send.CheckAfter = cmp.Or(immunity, c.conf.TransactionTimeout)
	send.SysFlag |= record.FlagPrepared
	m.Properties = m.Properties.With(record.PropertyTransaction, transactionStored).With(record.PropertyProducerGroup, group)
	c.producers.add(c.client, group) // its first heartbeat may be 30 s away
	return nil
}

func (c *call) endTransaction() error {
	var h remoting.EndTransactionHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	end := &command.EndTransaction{Position: h.Position, ProducerGroup: h.ProducerGroup}
	switch h.Decision {
	case record.FlagCommitted:
		end.Decision = command.Commit
	case record.FlagRolledBack:
		end.Decision = command.Rollback
	default:
		return c.succeed(nil, nil) // the producer does not know yet, and will be asked
	}
	return c.propose(end, c.acknowledge)
}

const maxProducerGroupBytes = 255

// producers knows which connections can be asked about a group's transactions.
type producers struct {
	mu       sync.Mutex
	byGroup  map[string]map[*Client]struct{}
	byClient map[*Client][]string
}

func newProducers() *producers {
	return &producers{byGroup: make(map[string]map[*Client]struct{}), byClient: make(map[*Client][]string)}
}

func (p *producers) add(c *Client, groups ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, group := range groups {
		if _, known := p.byGroup[group][c]; known || c.ctx.Err() != nil || len(p.byClient[c]) >= maxClientGroups {
			continue
		}
		if p.byGroup[group] == nil {
			p.byGroup[group] = make(map[*Client]struct{})
		}
		p.byGroup[group][c], p.byClient[c] = struct{}{}, append(p.byClient[c], group)
	}
}

// remove forgets that a connection produces for the groups that gone accepts.
func (p *producers) remove(c *Client, gone func(group string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byClient[c] = slices.DeleteFunc(p.byClient[c], func(group string) bool {
		if !gone(group) {
			return false
		}
		delete(p.byGroup[group], c)
		if len(p.byGroup[group]) == 0 {
			delete(p.byGroup, group)
		}
		return true
	})
	if len(p.byClient[c]) == 0 {
		delete(p.byClient, c)
	}
}

// checkBack asks one producer about a half message, and reports whether there
// was one. The map's order varies, so one that never answers is not always it.
func (p *producers) checkBack(half record.Record) bool {
	request := remoting.NewRequest(remoting.RequestCheckTransaction, &remoting.CheckTransactionHeader{
		Topic: half.Topic, Position: half.Position, OffsetID: half.ID(), UniqueKey: half.Properties.Get(record.PropertyUniqueKey),
	}, half.Append(nil))
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.byGroup[half.Properties.Get(record.PropertyProducerGroup)] {
		if c.mayBeAskedAbout(half.Topic) && c.notifier.Notify(request) == nil {
			return true
		}
	}
	return false
}
