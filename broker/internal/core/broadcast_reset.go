package core

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// broadcastResetLife is how long a reset waits for a member that does not pull.
const broadcastResetLife = 10 * time.Minute

// broadcastResets has the moves that members of broadcasts have yet to make. Each member keeps
// its own offsets, so there is nothing to store: its pulls are turned round until it follows.
type broadcastResets struct {
	waiting atomic.Bool                   // whether there are any, so that other pulls take no lock
	added   atomic.Pointer[chan struct{}] // closed to wake the pulls that are held

	mu    sync.Mutex // guards moves
	moves map[memberQueue]memberMove
}

type memberQueue struct {
	Membership
	queue command.QueueID
}

type memberMove struct {
	offset     int64
	onlyRewind bool
	until      time.Time
}

// watch returns a channel that is closed by the next reset.
func (b *broadcastResets) watch() <-chan struct{} {
	for {
		if added := b.added.Load(); added != nil {
			return *added
		}
		b.added.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (b *broadcastResets) add(moves map[memberQueue]memberMove) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.moves == nil {
		b.moves = make(map[memberQueue]memberMove)
	}
	maps.Copy(b.moves, moves)
	b.waiting.Store(true)
	if added := b.added.Swap(nil); added != nil {
		close(*added)
	}
}

// find returns where a member that pulls from an offset must go instead, if anywhere.
func (b *broadcastResets) find(at memberQueue, from int64) (offset int64, moves bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	move, waiting := b.moves[at]
	if waiting && (from == move.offset || from < move.offset && move.onlyRewind) {
		delete(b.moves, at)
		return 0, false
	}
	return move.offset, waiting
}

func (l *leader) expireBroadcastResets() error {
	b, now := &l.broadcastResets, time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.moves, func(_ memberQueue, move memberMove) bool { return now.After(move.until) })
	b.waiting.Store(len(b.moves) > 0)
	return nil
}

func (c *call) broadcasts(r GroupTopic) bool {
	last, err := c.state.View().LastSubscriber(r.Group, r.Topic)
	return err == nil && last.Model == transport.ModelBroadcasting
}

// resetBroadcast moves the members that are running.
func (c *call) resetBroadcast(r ResetRequest, lags []fsm.Lag) (targets []QueueOffset, _ error) {
	members := slices.DeleteFunc(slices.Clone(c.state.View().Members(r.Group)), func(m command.Member) bool { return !m.Subscribes(r.Topic) })
	if len(members) == 0 {
		return nil, invalidf("the group %q broadcasts, so each of its consumers keeps its own offsets; start them, and then reset it", r.Group)
	}
	moves, until := make(map[memberQueue]memberMove), time.Now().Add(broadcastResetLife)
	for _, lag := range lags {
		offset, err := c.resetTarget(r, lag)
		if err != nil {
			return nil, err
		}
		for _, m := range members {
			moves[memberQueue{Membership{r.Group, m.ClientID}, lag.Queue}] = memberMove{offset, !r.Force && !r.isExact(), until}
		}
		targets = append(targets, QueueOffset{Queue(lag.Queue), offset})
	}
	c.broadcastResets.add(moves)
	c.audit("reset a broadcast", zap.String("group", r.Group), zap.String("topic", r.Topic), zap.Reflect("offsets", targets))
	return targets, nil
}

// checkBroadcastReset answers the pull of a member that is not where a reset has put it.
func (p *pull) checkBroadcastReset() (answered bool, err error) {
	if !p.broadcastResets.waiting.Load() {
		return false, nil
	}
	offset, moves := p.broadcastResets.find(memberQueue{Membership{p.Group, p.members.idOf(p.session, p.Group)}, p.queue}, p.Offset)
	if !moves {
		return false, nil
	}
	outcome := PullOffsetMoved
	if p.Quirks.RereadsOffsetFile {
		outcome = PullNothingMatched
	}
	bounds, err := p.state.View().Bounds(p.queue)
	if err != nil {
		return false, err
	}
	return true, p.answer(outcome, fsm.Page{Bounds: bounds, Next: offset})
}
