package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	rawGroup    = "auditors"
	clientGroup = "billing"

	pullInterval   = 5 * time.Millisecond
	pullHold       = time.Second
	commitInterval = 250 * time.Millisecond
	queryInterval  = 100 * time.Millisecond

	// rereadMessages is how far a consumer goes back after a failed pull, to
	// see whether the next node tells the same story.
	rereadMessages = 20
	// failureTag marks the messages whose first handling fails.
	failureTag = "tag0"
)

// consumeRaw follows one queue, and commits how far it has come.
func (p *process) consumeRaw(ctx context.Context, queue int32) {
	s := p.newSession()
	defer s.close()
	header := remoting.QueueHeader{Topic: Topic, QueueID: queue}
	var offset, furthest, committed int64
	var lastCommit time.Time
	every(ctx, pullInterval, func() {
		next, ok := p.pull(ctx, s, header, offset)
		if !ok {
			next = max(0, min(offset, furthest-rereadMessages))
		}
		offset, furthest = next, max(furthest, next)
		// No value is committed twice, so a query shows which commit it saw.
		if furthest > committed && time.Since(lastCommit) > commitInterval {
			committed, lastCommit = furthest, time.Now()
			p.commit(ctx, s, header, committed)
		}
	})
}

func (w *Workload) pull(ctx context.Context, s *session, queue remoting.QueueHeader, offset int64) (next int64, ok bool) {
	reply, _ := s.call(ctx, rig.PullRequest(queue, offset, pullHold))
	if reply == nil {
		return 0, false
	}
	records, next, err := rig.DecodePull(reply)
	if errors.Is(err, transport.ErrMalformed) {
		w.recorder.Incident(fmt.Errorf("a pull of queue %d at %d: %w", queue.QueueID, offset, err))
	}
	var bounds remoting.PullReply
	if err == nil && reply.Decode(&bounds) == nil {
		w.sawStart(queue.QueueID, bounds.MinOffset)
	}
	w.recorder.Update(func(h *history.History) {
		for i := range records {
			h.Reads = append(h.Reads, w.readOf(&records[i]))
		}
		if err == nil && next < offset {
			h.Rewinds = append(h.Rewinds, history.Rewind{At: w.recorder.Now(), Queue: queue.QueueID, From: offset, To: next})
		}
	})
	return next, err == nil
}

// sawStart records a queue's first offset, if retention has raised it.
func (w *Workload) sawStart(queue int32, start int64) {
	w.recorder.Update(func(h *history.History) {
		if start > w.starts[queue] {
			w.starts[queue] = start
			h.Trims = append(h.Trims, history.Trim{At: w.recorder.Now(), Queue: queue, Start: start})
		}
	})
}

// ReadTopic returns what is in the topic now.
func (w *Workload) ReadTopic(ctx context.Context) ([]history.Read, error) {
	records, err := w.cluster.ReadTopic(ctx, Topic)
	if err != nil {
		return nil, err
	}
	reads := make([]history.Read, len(records))
	for i := range records {
		reads[i] = w.readOf(&records[i])
	}
	for queue := range int32(queues) {
		var start remoting.OffsetReply
		reply, err := w.cluster.Call(ctx, remoting.NewRequest(remoting.RequestMinOffset, &remoting.QueueHeader{Topic: Topic, QueueID: queue}, nil))
		if err == nil {
			err = reply.Decode(&start)
		}
		if err != nil {
			return nil, err
		}
		w.sawStart(queue, start.Offset)
	}
	return reads, nil
}

func (w *Workload) commit(ctx context.Context, s *session, queue remoting.QueueHeader, offset int64) {
	op := history.OffsetOp{Span: history.Span{Start: w.recorder.Now()}, Queue: queue.QueueID, Commit: true, Offset: offset}
	header := &remoting.CommitOffsetHeader{QueueHeader: queue, Group: rawGroup, Offset: offset}
	if _, op.Outcome = s.call(ctx, remoting.NewRequest(remoting.RequestCommitOffset, header, nil)); op.Outcome == history.Done {
		w.committed.Add(1)
	}
	w.record(op)
}

// watchOffsets keeps asking one node for the committed offsets, also when that
// node is cut off and may believe that it still leads.
func (p *process) watchOffsets(ctx context.Context, addr string) {
	s := p.newSession()
	s.addrs = []string{addr}
	defer s.close()
	every(ctx, queryInterval, func() {
		op := history.OffsetOp{Span: history.Span{Start: p.recorder.Now()}, Outcome: history.Done, Queue: p.random.Int32N(queues)}
		header := &remoting.QueryOffsetHeader{QueueHeader: remoting.QueueHeader{Topic: Topic, QueueID: op.Queue}, Group: rawGroup, StoredOnly: true}
		var found remoting.OffsetReply
		switch reply, outcome := s.call(ctx, remoting.NewRequest(remoting.RequestQueryOffset, header, nil)); {
		case outcome == history.Done && reply.Decode(&found) == nil:
			op.Offset = found.Offset
		case reply != nil && reply.Code == transport.ReplyNotFound:
			op.Offset = history.NoOffset
		default:
			return // a query without an answer says nothing and changes nothing
		}
		p.record(op)
	})
}

func (w *Workload) record(op history.OffsetOp) {
	op.End = w.recorder.Now()
	w.recorder.Update(func(h *history.History) { h.Offsets = append(h.Offsets, op) })
}

var errOnPurpose = errors.New("failing on purpose")

func (w *Workload) consumeWithClient(ctx context.Context) {
	err := w.client.Consume(ctx, Topic, clientGroup, func(_ context.Context, m *client.Message) error {
		keys := strings.Join(m.Keys, " ")
		handling := history.Handling{At: w.recorder.Now(), ID: keys, Digest: digest(keys, m.Tag, m.Body), Failed: m.Tag == failureTag && m.Retries == 0}
		w.update(m.Broker, func(h *history.History) { h.Handlings = append(h.Handlings, handling) })
		if handling.Failed {
			return errOnPurpose
		}
		return nil
	})
	if err != nil {
		w.recorder.Incident(fmt.Errorf("the client's consumer ended: %w", err))
	}
}
