package raftnode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/fsm/command"
)

var (
	// ErrNotLeader says that a proposal did not enter the log, and never will.
	ErrNotLeader = errors.New("this node is not the leader")

	// ErrOutcomeUnknown says that a proposal may or may not be applied.
	ErrOutcomeUnknown = errors.New("the leader changed before the outcome was known")
)

const (
	// lazyDelay is how long a lazy proposal waits for another to share its entry.
	lazyDelay = 100 * time.Millisecond

	// overlapDelay is how long the next entry waits for one that is being applied. To
	// go at once would make twice as many entries of sends, and so cost more than it gains.
	overlapDelay = 4 * time.Millisecond
)

// Term is one period of this node's leadership. It gathers proposals into Raft
// entries, and applies them in the order in which they were made.
//
// One entry is replicated at a time, and what arrives meanwhile makes the next. So
// an idle node adds no wait, and a busy one syncs less often.
type Term struct {
	node *Node
	ctx  context.Context
	end  context.CancelCauseFunc
	wake chan struct{}

	mu      sync.Mutex // guards the fields below
	waiting proposalQueue
	closed  bool
}

func newTerm(ctx context.Context, n *Node) *Term {
	t := &Term{node: n, wake: make(chan struct{}, 1)}
	t.ctx, t.end = context.WithCancelCause(ctx)
	return t
}

// Context ends with the term.
func (t *Term) Context() context.Context { return t.ctx }

// Propose queues a command, and calls done exactly once: with its result, or
// with [ErrNotLeader] or [ErrOutcomeUnknown]. done must not block, and may run
// before Propose returns. The caller bounds how much is waiting.
func (t *Term) Propose(cmd command.Command, done func(command.Result, error)) {
	if t.enqueue(cmd, done) > 0 {
		t.signal()
	}
}

// ProposeLazily queues a command whose outcome nobody waits for. It keeps its
// place in the order, but for a short while causes no entry of its own.
func (t *Term) ProposeLazily(cmd command.Command) {
	if t.enqueue(cmd, func(command.Result, error) {}) == 1 {
		time.AfterFunc(lazyDelay, t.signal)
	}
}

// Apply proposes a command and waits for it. The error is that of
// [Term.Propose], or else the result's own.
func (t *Term) Apply(cmd command.Command) (result command.Result, err error) {
	finished := make(chan struct{})
	t.Propose(cmd, func(r command.Result, e error) {
		result, err = r, errors.Join(e, r.Err)
		close(finished)
	})
	<-finished
	return result, err
}

// enqueue returns how many proposals wait now: none if it has answered this one.
func (t *Term) enqueue(cmd command.Command, done func(command.Result, error)) int {
	// A member that does not know the command would stop at it.
	if err := t.node.state.Version().Admits(cmd); err != nil {
		done(command.Result{Err: err}, nil)
		return 0
	}
	t.mu.Lock()
	if t.closed {
		t.mu.Unlock()
		done(command.Result{}, ErrNotLeader)
		return 0
	}
	defer t.mu.Unlock()
	t.waiting.add(cmd, done)
	return t.waiting.count
}

func (t *Term) signal() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// run proposes until the term ends, then calls ended, and returns when every
// proposal has its answer.
func (t *Term) run(ended func()) {
	submitted := make(chan *inFlightEntry)
	var answering sync.WaitGroup
	answering.Go(func() {
		for e := range submitted {
			t.awaitOutcome(e)
			e.answer()
		}
	})
	for t.awaitWork() {
		if e := t.submit(); e != nil {
			submitted <- e
			e.awaitTurnOfNext()
		}
	}
	close(submitted)
	answering.Wait()

	ended()
	t.mu.Lock()
	refused := t.waiting
	t.waiting, t.closed = proposalQueue{}, true
	t.mu.Unlock()
	for _, b := range refused.batches {
		for _, p := range b.proposals {
			p.done(command.Result{}, ErrNotLeader)
		}
	}
}

// awaitWork waits for a proposal, and reports whether the term goes on.
func (t *Term) awaitWork() bool {
	select {
	case <-t.wake:
	case <-t.ctx.Done():
	}
	return t.ctx.Err() == nil
}

// takeEntry makes an entry of the proposals that have waited longest.
func (t *Term) takeEntry() (taken []proposal, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The time is read after the last proposal was made, so no delay starts too soon.
	taken, data = t.waiting.take(command.Entry{Version: t.node.state.Version(), Time: t.node.config.Now(), Host: t.node.config.Host()})
	if t.waiting.count > 0 {
		t.signal()
	}
	return taken, data
}

// inFlightEntry is the proposals of one entry, on their way through Raft.
type inFlightEntry struct {
	proposals []proposal
	data      []byte
	future    raft.ApplyFuture
	committed chan struct{}
	finished  chan struct{} // it has been applied, or has ended the term
	results   []command.Result
	err       error
}

// submit makes an entry of what is waiting. It returns nil if nothing is.
func (t *Term) submit() *inFlightEntry {
	proposals, data := t.takeEntry()
	if len(proposals) == 0 {
		return nil
	}
	e := &inFlightEntry{proposals: proposals, data: data, committed: make(chan struct{}), finished: make(chan struct{})}
	t.node.replicating.Store(e)
	e.future = t.node.raft.Apply(data, 0)
	return e
}

// noteCommitted is called before an entry is applied. One that this node has proposed still has its buffer.
func (n *Node) noteCommitted(entry *raft.Log) {
	if e := n.replicating.Load(); e != nil && len(entry.Data) > 0 && &entry.Data[0] == &e.data[0] && n.replicating.CompareAndSwap(e, nil) {
		close(e.committed)
	}
}

func (e *inFlightEntry) awaitTurnOfNext() {
	select {
	case <-e.finished:
	case <-e.committed:
		select {
		case <-e.finished:
		case <-time.After(overlapDelay):
		}
	}
}

// awaitOutcome ends the term if the entry fails.
func (t *Term) awaitOutcome(e *inFlightEntry) {
	defer close(e.finished)
	e.err = classify(e.future.Error())
	if e.err != nil {
		t.end(e.err) // nothing proposed after a failure may succeed, or order would be lost
		e.results = make([]command.Result, len(e.proposals))
		return
	}
	e.results, _ = e.future.Response().([]command.Result)
	if len(e.results) != len(e.proposals) {
		t.node.fail(fmt.Errorf("%s is ahead of the Raft log, so entry %d was skipped", t.node.dir.join(snapshotsDir), e.future.Index()))
	}
}

func (e *inFlightEntry) answer() {
	for i, p := range e.proposals {
		p.done(e.results[i], e.err)
	}
}

// classify sorts Raft's errors by whether the entry can have reached a log.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return ErrNotLeader
	}
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
}
