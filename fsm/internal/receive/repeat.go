package receive

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// pastGrant is what is remembered of a grant under its attempt id.
type pastGrant struct {
	token  int64
	queues []grantedQueue
}

type grantedQueue struct {
	id      command.QueueID
	offsets []int64
	ordered bool
}

func (p *pastGrant) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &p.token)
		codec.MessagesField(f, 2, &p.queues, func(f *codec.Fields, q *grantedQueue) {
			codec.TextField(f, 1, &q.id.Topic)
			codec.IntField(f, 2, &q.id.ID)
			codec.IntsField(f, 3, &q.offsets)
			codec.BoolField(f, 4, &q.ordered)
		})
	})
}

func (g *granter) remember() {
	past := pastGrant{token: g.result.Grant.Token}
	for _, m := range g.result.Grant.Messages {
		if len(past.queues) == 0 || past.queues[len(past.queues)-1].id != m.Queue {
			past.queues = append(past.queues, grantedQueue{id: m.Queue, ordered: g.ordered && m.Queue.Topic == g.Topic})
		}
		last := &past.queues[len(past.queues)-1]
		last.offsets = append(last.offsets, m.Offset)
	}
	if len(past.queues) > 0 {
		g.batch.KeepReceipt(messages.LeaseAttempt(g.Group, g.Topic, g.AttemptID), past.Code)
	}
}

// OpenUnder returns the leases that were granted under an attempt id, and that are
// still open under the same token. It leaves out those that would overtake a message in an ordered queue.
func OpenUnder(s *store.Tables, index store.Reader, group, topic, attemptID string) (open []command.LeaseID, _ error) {
	var past pastGrant
	if found, err := messages.LeaseAttempt(group, topic, attemptID).Find(index, s.Now, past.Code); err != nil || !found {
		return nil, err
	}
	for _, queue := range past.queues {
		ref, err := s.Resolve(queue.id)
		if err != nil {
			continue
		}
		for _, offset := range queue.offsets {
			l, found, err := leases.Find(index, store.GroupQueue{Group: group, QueueRef: ref}, offset)
			if err != nil {
				return nil, err
			}
			if found && l.Token != past.token && queue.ordered {
				break // it has been handed out again, and the rest must wait for it
			}
			if found && l.Token == past.token {
				open = append(open, command.LeaseID{Queue: queue.id, Offset: offset, Token: l.Token})
			}
		}
	}
	return open, nil
}

// repeat grants again what an earlier command with the same attempt id did, and reports
// whether there was any. The consumer never had the reply, so its time starts afresh.
func (g *granter) repeat() bool {
	open, err := OpenUnder(&g.batch.Tables, g.batch.Writes, g.Group, g.Topic, g.AttemptID)
	g.batch.OK(err)
	for _, id := range open {
		q := edit(g.batch, g.Group, id.Queue)
		if old, status := check(q, id); status == isOpen {
			q.Replace(old, g.hide(id.Queue, old))
			q.Save()
			g.result.Grant.Token = id.Token
			g.result.Count++
		}
	}
	return g.result.Count > 0
}
