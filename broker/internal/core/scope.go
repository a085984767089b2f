package core

import (
	"slices"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
)

// scope is the topics and groups that a caller may see. A list, a search or a sum
// that names none covers these, and says nothing of the rest. The zero value has all.
type scope struct{ user *auth.User }

// scopeOf takes nil for the caller of an open broker.
func scopeOf(user *auth.User) scope {
	if user == nil || user.MayMonitor() == nil {
		return scope{}
	}
	return scope{user}
}

func (c *call) scope() scope { return scopeOf(c.user) }

func (s scope) isLimited() bool           { return s.user != nil }
func (s scope) hasTopic(name string) bool { return s.user == nil || s.user.MaySeeTopic(name) == nil }
func (s scope) hasGroup(name string) bool { return s.user == nil || s.user.MaySeeGroup(name) == nil }

// These filter names in place.
func (s scope) topics(names []string) []string { return keep(names, s.hasTopic) }
func (s scope) groups(names []string) []string { return keep(names, s.hasGroup) }

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(items, func(item T) bool { return !wanted(item) })
}

// maySeeTopicOrScope is the right to a report on one topic or, given no name, on the caller's scope.
func maySeeTopicOrScope(u *auth.User, topic string) error {
	if topic == "" {
		return nil
	}
	return u.MaySeeTopic(topic)
}

// limitStatus replaces the figures of the whole Raft group by those of a scope.
func (n *Node) limitStatus(status *transport.Status, s scope) error {
	levels, err := n.state.View().BacklogsOf(s.hasTopic)
	status.Limited, status.Timers = true, backlogOf(levels[0])
	status.CommitLogBytes, status.TrimmedBytes, status.SweptBytes = 0, 0, 0
	for i, l := range status.Levels {
		status.Levels[i].Backlog = backlogOf(levels[l.Level])
	}
	status.Levels = keep(status.Levels, func(l transport.LevelStatus) bool { return l.Delay != "" || l.Pending > 0 })
	status.Unread = keep(status.Unread, func(u transport.Unread) bool { return s.hasGroup(u.Group) && s.hasTopic(u.Topic) })
	return err
}

func backlogOf(b fsm.Backlog) transport.Backlog {
	return transport.Backlog{Pending: b.Pending, Delivered: b.Delivered, Cancelled: b.Cancelled, NextDue: b.NextDue}
}
