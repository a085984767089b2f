package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
)

const ms = time.Millisecond

func span(startMillis, endMillis int) history.Span {
	return history.Span{Start: time.Duration(startMillis) * ms, End: time.Duration(endMillis) * ms}
}

// story is a history that a test bends.
type story struct{ *history.History }

// healthy returns a history with no anomaly: m0 to m19 are sent 10 ms apart at
// level 1, and are each delivered, read and handled on time.
func healthy() story {
	replica := rig.Fingerprint{Segments: 1, Bytes: 100, SHA256: "aa"}
	s := story{&history.History{
		Nodes:     2,
		Retention: time.Minute,
		Faults:    []history.Fault{{Name: "kill-leader", Evidence: "it died"}},
		Handlings: []history.Handling{{ID: "m0", Failed: true}},
		Offsets:   []history.OffsetOp{commit(0, 10, 5, history.Done), query(20, 30, 5)},
		Final: &history.Final{
			Levels:   []history.Level{{Level: 1}, {Level: 2, Distant: true}},
			Replicas: map[string]rig.Fingerprint{"n1": replica, "n2": replica},
		},
	}}
	for i := range 20 {
		s.deliver(s.send(history.Done, 1))
		s.Sends[i].Retrying = i%2 == 0
	}
	// Two more messages have their fates decided, far from the others in time.
	s.Sends = append(s.Sends,
		history.Send{Span: span(5000, 5010), ID: "bid", Kind: history.Contested, Outcome: history.Done, Delay: time.Second, Due: 6005 * ms},
		history.Send{Span: span(5000, 5010), ID: "pay", Kind: history.Committed, Outcome: history.Done, Queue: 1})
	s.Amendments = []history.Amendment{cancel(5500, true, transport.StateCancelled), cancel(5600, false, transport.StateCancelled)}
	s.Decisions = []history.Decision{{At: 5020 * ms, ID: "pay"}}
	s.arrive("pay", 1, 5030)
	return s
}

func cancel(atMillis int, changed bool, state transport.State) history.Amendment {
	return history.Amendment{Span: span(atMillis, atMillis+10), ID: "bid", Outcome: history.Done, Cancel: true, Changed: changed, State: state}
}

func move(atMillis int, after time.Duration) history.Amendment {
	a := history.Amendment{Span: span(atMillis, atMillis+10), ID: "bid", Outcome: history.Done, After: after, Changed: true, State: transport.StatePending}
	a.Due = a.Start + after + 5*ms
	return a
}

func unanswered(a history.Amendment) history.Amendment {
	return history.Amendment{Span: a.Span, ID: a.ID, Outcome: history.Unknown, Cancel: a.Cancel, After: a.After}
}

// contest replaces the amendments of "bid", and has it arrive unless atMillis is 0.
func (s story) contest(atMillis int, amendments ...history.Amendment) {
	s.Amendments = amendments
	if atMillis > 0 {
		s.Sends[20].Queue = 2
		s.arrive("bid", 2, atMillis)
	}
}

// arrive makes a message the only one of a queue, and has it read and handled at once.
func (s story) arrive(id string, queue int32, atMillis int) {
	at := time.Duration(atMillis) * ms
	r := history.Read{At: at, ID: id, Queue: queue, Stored: at}
	s.Reads, s.Final.Queues = append(s.Reads, r), slices.Insert(s.Final.Queues, 0, r)
	s.Handlings = append(s.Handlings, history.Handling{At: at, ID: id})
}

// trim removes the first messages of queue 0.
func (s story) trim(at time.Duration, start int64) {
	s.Trims = append(s.Trims, history.Trim{At: at, Start: start})
	s.Final.Queues = slices.DeleteFunc(s.Final.Queues, func(r history.Read) bool { return r.Queue == 0 && r.Offset < start })
}

// send adds a send that begins after all the others have ended.
func (s story) send(outcome history.Outcome, level int) *history.Send {
	n := len(s.Sends)
	send := history.Send{Span: span(10*n, 10*n+5), ID: fmt.Sprint("m", n), Outcome: outcome, Digest: uint32(n), Level: level}
	send.Delay = []time.Duration{0, time.Second, time.Hour}[level]
	send.Due = send.Start + send.Delay
	s.Sends = append(s.Sends, send)
	return &s.Sends[n]
}

// deliver appends a message to queue 0, on time, and has it read and handled.
func (s story) deliver(send *history.Send) {
	r := history.Read{At: send.Due + 5*ms, ID: send.ID, Digest: send.Digest, Stored: send.Due}
	r.Offset = int64(history.Count(s.Final.Queues, func(r history.Read) bool { return r.Queue == 0 }))
	s.Reads, s.Final.Queues = append(s.Reads, r), append(s.Final.Queues, r)
	s.Handlings = append(s.Handlings, history.Handling{At: r.At, ID: r.ID, Digest: r.Digest})
	if send.Level > 0 {
		s.Final.Levels[send.Level-1].Delivered++
	}
}

func (s story) dropLast() { s.Final.Queues = s.Final.Queues[:len(s.Final.Queues)-1] }

func (s story) then(ops ...history.OffsetOp) { s.Offsets = append(s.Offsets, ops...) }

func commit(start, end int, offset int64, outcome history.Outcome) history.OffsetOp {
	return history.OffsetOp{Span: span(start, end), Outcome: outcome, Commit: true, Offset: offset}
}

func query(start, end int, offset int64) history.OffsetOp {
	return history.OffsetOp{Span: span(start, end), Outcome: history.Done, Offset: offset}
}
