package core

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// pausedGroups names the groups that may be switched off or have a reset waiting,
// so that the pulls of all others need not look that up.
//
// It errs only on the side of looking: a group is added before the command that
// pauses it is proposed, and removed only once the state no longer has it paused.
type pausedGroups struct {
	groups atomic.Pointer[map[string]bool] // never changed once stored; nil means all

	mu       sync.Mutex     // orders the writers of groups
	underWay map[string]int // commands that have no result yet, by group
}

func (r *pausedGroups) covers(group string) bool {
	groups := r.groups.Load()
	return groups == nil || (*groups)[group]
}

// add covers a group at least until done is called.
func (r *pausedGroups) add(group string) (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.underWay[group]++
	if groups := r.groups.Load(); groups != nil {
		more := maps.Clone(*groups)
		more[group] = true
		r.groups.Store(&more)
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.underWay[group]--
		if r.underWay[group] == 0 {
			delete(r.underWay, group)
		}
	}
}

// reviewPausedGroups finds the groups whose pulls need to be checked.
func (l *leader) reviewPausedGroups() error {
	r := &l.pausedGroups
	r.mu.Lock()
	defer r.mu.Unlock()
	names, err := l.state.View().PausedGroups()
	if err != nil {
		return err
	}
	groups := make(map[string]bool)
	for _, name := range names {
		groups[name] = true
	}
	for name := range r.underWay {
		groups[name] = true
	}
	r.groups.Store(&groups)
	return nil
}

// applyPausing applies a command that may pause a group, and waits for it.
func (l *leader) applyPausing(group string, cmd command.Command) error {
	defer l.pausedGroups.add(group)()
	_, err := l.log.Apply(cmd)
	return err
}

func (l *leader) checkSwitchedOn(group string) error {
	if !l.pausedGroups.covers(group) {
		return nil
	}
	if g, err := l.state.View().Group(group); err == nil && g.Off != "" {
		return transport.Errorf(transport.ReplyNoPermission,
			`the group %q is switched off: %s; "tminus group on" or "mqadmin updateSubGroup" switches it on`, group, g.Off)
	}
	return nil
}

// checkPaused refuses the pull of a group that is switched off, and answers
// one that is not where a reset has put its group.
func (p *pull) checkPaused() (answered bool, err error) {
	if !p.pausedGroups.covers(p.Group) {
		return false, nil
	}
	if err := p.checkSwitchedOn(p.Group); err != nil {
		return false, err
	}
	for {
		offset, waiting, err := p.state.View().WaitingReset(p.Group, p.queue)
		if err != nil || !waiting {
			return false, err
		}
		// A consumer that commits less than it pulls from is still at work on
		// messages from before the reset.
		if p.Offset != offset || p.Commit != nil && *p.Commit != offset {
			return true, p.moveTo(offset)
		}
		if _, err := p.log.Apply(&command.TakeReset{Group: p.Group, Queue: p.queue, Offset: offset}); !errors.Is(err, command.ErrReset) {
			return false, err
		}
	}
}

// moveTo tells the consumer to go on from another offset. It commits this answer.
// From a leader that has been deposed without knowing it, that would rewind the group.
func (p *pull) moveTo(offset int64) error {
	if _, err := p.log.Apply(&command.Barrier{}); err != nil {
		return err
	}
	bounds, err := p.state.View().Bounds(p.queue)
	if err != nil {
		return err
	}
	return p.answer(PullOffsetMoved, fsm.Page{Bounds: bounds, Next: offset})
}
