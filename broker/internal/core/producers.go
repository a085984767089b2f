package core

import (
	"slices"
	"sync"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport/record"
)

// producers knows which connections can be asked about a group's transactions.
type producers struct {
	mu        sync.Mutex
	byGroup   map[string]map[*Session]struct{}
	bySession map[*Session][]string
}

func newProducers() *producers {
	return &producers{byGroup: make(map[string]map[*Session]struct{}), bySession: make(map[*Session][]string)}
}

func (p *producers) add(s *Session, groups ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, group := range groups {
		if _, known := p.byGroup[group][s]; known || s.ctx.Err() != nil || len(p.bySession[s]) >= maxClientGroups {
			continue
		}
		if p.byGroup[group] == nil {
			p.byGroup[group] = make(map[*Session]struct{})
		}
		p.byGroup[group][s], p.bySession[s] = struct{}{}, append(p.bySession[s], group)
	}
}

// remove forgets that a connection produces for the groups that gone accepts.
func (p *producers) remove(s *Session, gone func(group string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bySession[s] = slices.DeleteFunc(p.bySession[s], func(group string) bool {
		if !gone(group) {
			return false
		}
		delete(p.byGroup[group], s)
		if len(p.byGroup[group]) == 0 {
			delete(p.byGroup, group)
		}
		return true
	})
	if len(p.bySession[s]) == 0 {
		delete(p.bySession, s)
	}
}

// checkBack asks one producer about a half message, and reports whether there
// was one. The map's order varies, so one that never answers is not always it.
func (p *producers) checkBack(half record.Record) bool {
	notice := Notice{HalfMessage: half.Append(nil)}
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.byGroup[half.Properties.Get(record.PropertyProducerGroup)] {
		// The notice carries the message, so it is not for anyone who names the group.
		if s.may((*auth.User).MaySend, half.Topic) && s.notifier.Notify(notice) == nil {
			return true
		}
	}
	return false
}
