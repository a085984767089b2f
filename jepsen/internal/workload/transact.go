package workload

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	transactionInterval = 80 * time.Millisecond
	heartbeatInterval   = 250 * time.Millisecond
	transactionDelay    = 300 * time.Millisecond
)

// commits stands for the application's database: whoever is asked about a
// transaction, and whenever, gives the same answer.
func commits(id string) bool { return crc32.ChecksumIEEE([]byte(id))%3 != 0 }

// transact sends half messages. It ends most of them itself, and leaves the
// rest for the broker to ask about.
func (p *process) transact(ctx context.Context) {
	s := p.newSession()
	defer s.close()
	every(ctx, transactionInterval, func() {
		m := p.newMessage()
		m.kind = history.Aborted
		if commits(m.id) {
			m.kind = history.Committed
		}
		m.delay = time.Duration(p.random.IntN(2)) * transactionDelay
		send, offsetID := p.sendRaw(ctx, s, m)
		if send.Outcome != history.Done || p.random.IntN(4) == 0 {
			return
		}
		_, position, err := record.ParseMessageID(offsetID)
		if err != nil {
			p.recorder.Incident(fmt.Errorf("the reply to %s: %w", m.id, err))
		} else if p.decide(ctx, s, m.id, position) == history.Done && p.random.IntN(4) == 0 {
			s.call(ctx, endRequest(position, !commits(m.id))) // a transaction ends once, so this must change nothing
		}
	})
}

// decide tells the broker the truth about a transaction.
func (w *Workload) decide(ctx context.Context, s *session, id string, position int64) history.Outcome {
	if commits(id) {
		w.recorder.Update(func(h *history.History) {
			h.Decisions = append(h.Decisions, history.Decision{At: w.recorder.Now(), ID: id})
		})
		w.decided.Add(1)
	}
	_, outcome := s.call(ctx, endRequest(position, commits(id)))
	return outcome
}

func endRequest(position int64, commit bool) *remoting.Frame {
	header := &remoting.EndTransactionHeader{ProducerGroup: producerGroup, Position: position, Decision: record.FlagRolledBack}
	if commit {
		header.Decision = record.FlagCommitted
	}
	return remoting.NewRequest(remoting.RequestEndTransaction, header, nil)
}

// answerChecks stays known to the broker as a producer of the group, and
// answers its questions about half messages.
func (p *process) answerChecks(ctx context.Context) {
	checks := make(chan *remoting.Frame, 256)
	s := p.newSession()
	defer s.close()
	s.serve = func(f *remoting.Frame) {
		if !f.IsReply() && f.Code == remoting.RequestCheckTransaction && len(checks) < cap(checks)/2 { // or the broker will ask again
			checks <- f
		}
	}
	heartbeat := remoting.EncodeBody(remoting.Heartbeat{ClientID: p.name, Producers: []remoting.Producer{{Group: producerGroup}}})
	every(ctx, heartbeatInterval, func() {
		s.call(ctx, remoting.NewRequest(remoting.RequestHeartbeat, nil, heartbeat))
		for len(checks) > 0 {
			check := <-checks
			var header remoting.CheckTransactionHeader
			half, _, err := record.Decode(check.Body)
			if err == nil {
				err = check.Decode(&header)
			}
			if err != nil {
				p.recorder.Incident(fmt.Errorf("a question about a transaction: %w", err))
				continue
			}
			p.decide(ctx, s, p.readOf(&half).ID, header.Position)
		}
	})
}
