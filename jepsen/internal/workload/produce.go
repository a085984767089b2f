package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	sendInterval = 30 * time.Millisecond
	// retryBudget lets the client's retries outlast most faults, but not all.
	retryBudget = 8 * time.Second
)

// send records the sending of m. attempt fills in the outcome, and returns the
// broker name that it went to, if that is known.
func (w *Workload) send(m message, attempt func(*history.Send) (broker string)) history.Send {
	send := history.Send{ID: m.id, Kind: m.kind, Digest: digest(m.id, m.tag, m.body), Level: m.level, Delay: m.delay + w.levels[m.level]}
	send.Start = w.recorder.Now()
	broker := attempt(&send)
	send.End = w.recorder.Now()
	w.update(broker, func(h *history.History) { h.Sends = append(h.Sends, send) })
	return send
}

// sendRaw sends m by one request. If that is done, it returns the offset id too.
func (p *process) sendRaw(ctx context.Context, s *session, m message) (_ history.Send, offsetID string) {
	var receipt remoting.SendReply
	send := p.send(m, func(send *history.Send) string {
		send.Queue = p.random.Int32N(queues)
		var reply *remoting.Frame
		if reply, send.Outcome = s.call(ctx, m.request(send.Queue)); send.Outcome != history.Done {
			return p.cluster.BrokerName
		}
		if err := reply.Decode(&receipt); err != nil {
			p.recorder.Incident(fmt.Errorf("the reply to %s: %w", m.id, err))
		}
		send.Offset = receipt.QueueOffset
		if receipt.DueMillis != nil {
			send.Due = p.recorder.At(time.UnixMilli(*receipt.DueMillis))
		}
		return p.cluster.BrokerName
	})
	return send, receipt.MessageIDs
}

func (p *process) produceRaw(ctx context.Context) {
	s := p.newSession()
	defer s.close()
	every(ctx, sendInterval, func() {
		m := p.newMessage()
		m.level = pickLevel(p.random)
		if send, _ := p.sendRaw(ctx, s, m); send.Outcome == history.Done {
			p.rawSent.Add(1)
		}
	})
}

func (p *process) produceWithClient(ctx context.Context) {
	every(ctx, sendInterval, func() {
		m := p.newMessage()
		options := []client.SendOption{client.Keys(m.id), client.Tag(m.tag)}
		if m.level = pickLevel(p.random); m.level > 0 {
			options = append(options, client.Level(m.level))
		}
		p.send(m, func(send *history.Send) string {
			ctx, cancel := context.WithTimeout(ctx, retryBudget)
			defer cancel()
			receipt, err := p.client.Send(ctx, Topic, m.body, options...)
			send.Retrying = true
			switch {
			case err == nil:
				send.Outcome, send.Queue, send.Offset = history.Done, int32(receipt.Queue), receipt.Offset
				if m.level > 0 {
					send.Due = p.recorder.At(receipt.Due)
				}
				p.clientSent.Add(1)
			case errors.Is(err, client.ErrRefused):
				send.Outcome = history.Refused
			default:
				send.Outcome = history.Unknown
			}
			return receipt.Broker
		})
	})
}
