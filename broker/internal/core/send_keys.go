package core

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// SendKeys are the properties by which a stock producer asks for what its API lacks.
type SendKeys struct {
	Idempotency string
	Cancel      string
	Replace     []string // of each message that has one
}

// Any reports whether the send has such a property.
func (k SendKeys) Any() bool { return k.Idempotency != "" || k.Cancel != "" || len(k.Replace) > 0 }

// Keys reads and checks a send's [SendKeys]. For one that has none it decodes nothing.
func (r *SendRequest) Keys() (keys SendKeys, _ error) {
	if !strings.Contains(string(r.Properties), record.OwnPrefix) && (!r.Batch || !bytes.Contains(r.Body, []byte(record.OwnPrefix))) {
		return keys, nil
	}
	members := []record.BatchMember{{Properties: r.Properties}}
	if r.Batch {
		var err error
		if members, err = record.DecodeBatch(r.Body); err != nil {
			return keys, illegalf("%v", err)
		}
	}
	keys.Idempotency, keys.Cancel = r.Properties.Get(record.PropertyIdempotencyKey), r.Properties.Get(record.PropertyCancelKey)
	for i, m := range members {
		own := m.Properties.Get(record.PropertyIdempotencyKey)
		if i > 0 && own != members[0].Properties.Get(record.PropertyIdempotencyKey) {
			return keys, illegalf("a batch is stored whole or not at all, so its messages must have the same %s", record.PropertyIdempotencyKey)
		}
		keys.Idempotency, keys.Cancel = cmp.Or(keys.Idempotency, own), cmp.Or(keys.Cancel, m.Properties.Get(record.PropertyCancelKey))
		if key := m.Properties.Get(record.PropertyReplaceKey); key != "" {
			if err := checkReplaceKey(key, m.Properties); err != nil {
				return keys, err
			}
			keys.Replace = append(keys.Replace, key)
		}
	}
	return keys, keys.check(r)
}

func checkReplaceKey(key string, p record.Properties) error {
	if !slices.Contains(slices.Collect(p.Keys()), key) {
		return illegalf("the property %s is %.100q, which is not one of the message's keys", record.PropertyReplaceKey, key)
	}
	return nil
}

func (k SendKeys) check(r *SendRequest) error {
	switch {
	case k.Cancel != "" && (r.Batch || len(k.Replace) > 0):
		return illegalf("a send with %s stores nothing, so it can neither be a batch nor replace a message", record.PropertyCancelKey)
	case strings.Contains(k.Cancel, " "):
		return illegalf("the property %s is %.100q; give one key, with no space in it", record.PropertyCancelKey, k.Cancel)
	case cmp.Or(k.Cancel, k.Idempotency) != "" && r.OpensTransaction():
		// A cancel cannot be rolled back, and the rollback of a repeat would take the first send's message.
		return illegalf("a transactional message can have neither %s nor %s", record.PropertyCancelKey, record.PropertyIdempotencyKey)
	}
	return checkIdempotencyKey(k.Idempotency)
}

// OpensTransaction reports whether the send is of a half message.
func (r *SendRequest) OpensTransaction() bool { return opensTransaction(r.Properties, r.ProducerGroup) }

// CancelOutcome answers a send with [record.PropertyCancelKey]. Each is a successful send.
type CancelOutcome string

// A repeat of a cancel that was in time is Cancelled too, with a count of 0.
const (
	Cancelled CancelOutcome = "CANCELLED"
	TooLate   CancelOutcome = "TOO_LATE"
	NotFound  CancelOutcome = "NOT_FOUND"
)

// CancelReply puts a cancel's outcome where stock producers show an id, and its count where they show an offset.
func CancelReply(r *SendRequest, changed int, state transport.State) SendReply {
	outcome := NotFound
	switch {
	case changed > 0, state == transport.StateCancelled:
		outcome = Cancelled
	case state == transport.StateDelivered:
		outcome = TooLate
	}
	return SendReply{Cancel: outcome, OffsetIDs: []string{string(outcome)}, QueueID: max(r.Queue.ID, 0), QueueOffset: int64(changed)}
}

func (c *call) cancelBySend(r *SendRequest, key string, reply *SendReply) error {
	cancel := &command.Amend{Topic: r.Queue.Topic, Selector: command.Selector{Key: key}, Cancel: true, IdempotencyKey: r.IdempotencyKey}
	c.log.Propose(cancel, func(result command.Result, err error) {
		if errors.Is(result.Err, command.ErrTooMany) {
			go func() {
				var amended AmendReply
				err := c.amendInBulk(cancel, &amended)
				*reply = CancelReply(r, amended.Changed, amended.State)
				c.done(withReplyCode(err))
			}()
			return
		}
		*reply = CancelReply(r, result.AmendResult.Changed, result.AmendResult.State)
		c.done(withReplyCode(cmp.Or(err, unlessGone(result.Err))))
	})
	return nil
}

// sendOnce is for a stock producer's idempotency key. Each of its repeats has a new unique key, and
// the reply must have that of the message which was stored, or its recall handle would name none.
func (c *call) sendOnce(send *command.Send, reply *SendReply) error {
	c.log.Propose(send, func(result command.Result, err error) {
		if err = errors.Join(err, result.Err); err != nil {
			c.done(withReplyCode(err))
			return
		}
		c.countIn(send)
		go func() {
			firstKey := send.Messages[0].Properties.Get(record.PropertyUniqueKey)
			// If it cannot be read, it is gone, or the node is stopping. The send has succeeded all the same.
			if raw, err := c.state.View().RecordAt(result.Receipt.Positions[0]); err == nil {
				stored, _, _ := record.Decode(raw) // it has passed its checksum
				firstKey = stored.Properties.Get(record.PropertyUniqueKey)
			}
			*reply = c.sendReply(send, "", firstKey, result.Receipt)
			c.done(nil)
		}()
	})
	return nil
}
