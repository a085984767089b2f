package core

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

const (
	// graceAfterLoss is how long a member keeps its place when its connections
	// are lost with a node, not closed. It outlasts one interval of heartbeats.
	graceAfterLoss = 35 * time.Second

	// maxSilence is how long a connection counts without a heartbeat.
	maxSilence = 120 * time.Second
)

// proposer is where changes of membership go.
type proposer interface {
	Propose(cmd command.Command, done func(command.Result, error))
}

// members ties the replicated members of groups to their connections. A member
// has several, since stock consumers send heartbeats to every replica, and it
// leaves with the last.
type members struct {
	log    proposer
	logger *zap.Logger

	// mu is held while proposing, so that the log has joins and leaves in the
	// order in which they were decided.
	mu        sync.Mutex
	groups    map[string]map[string]*presence // by group, then client id
	bySession map[*Session][]Membership
}

type presence struct {
	member     command.Member         // as last proposed
	beats      map[*Session]time.Time // each connection's last heartbeat
	graceUntil time.Time              // counts while there is no connection
}

// newMembers starts with the members in the state, whose connections are yet to
// find this leader.
func newMembers(state *fsm.State, log proposer, logger *zap.Logger, now time.Time) *members {
	m := &members{log: log, logger: logger, groups: make(map[string]map[string]*presence), bySession: make(map[*Session][]Membership)}
	for _, group := range state.View().Groups() {
		for _, member := range state.View().Members(group) {
			m.add(group, member).graceUntil = now.Add(graceAfterLoss)
		}
	}
	return m
}

func (m *members) add(group string, member command.Member) *presence {
	if m.groups[group] == nil {
		m.groups[group] = make(map[string]*presence)
	}
	p := &presence{member: member, beats: make(map[*Session]time.Time)}
	m.groups[group][member.ClientID] = p
	return p
}

func (m *members) find(who Membership) *presence { return m.groups[who.Group][who.ClientID] }

// attach ties a connection to those of its members that still exist.
func (m *members) attach(s *Session, claimed []Membership) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range claimed {
		if p := m.find(who); p != nil {
			m.link(s, who, p, time.Now())
		}
	}
}

func (m *members) link(s *Session, who Membership, p *presence, now time.Time) {
	_, linked := p.beats[s]
	p.beats[s] = now
	if linked {
		return
	}
	m.bySession[s] = append(m.bySession[s], who)
	if clash := p.clash(who); clash != "" {
		m.logger.Warn("two clients claim one id", zap.String("problem", clash))
	}
}

// beat takes a connection's heartbeat, and reports whether it proposed a join.
func (m *members) beat(s *Session, joins []command.Join, now time.Time) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.ctx.Err() != nil {
		return true // it has been detached; the caller's barrier sorts out why
	}
	claimed := make(map[Membership]bool, len(joins))
	for _, join := range joins {
		who := Membership{join.Group, join.Member.ClientID}
		claimed[who] = true
		p, isNew := m.find(who), false
		if p == nil {
			p, isNew = m.add(who.Group, join.Member), true
		}
		m.link(s, who, p, now)
		if isNew || !reflect.DeepEqual(p.member, join.Member) {
			// Each rebalance gives a Java consumer's subscriptions a new version.
			// Announcing that would start the next rebalance.
			announce := isNew || !slices.EqualFunc(p.member.Subscriptions, join.Member.Subscriptions,
				func(a, b command.Subscription) bool { return a.Topic == b.Topic })
			p.member, changed = join.Member, true
			m.propose(&join, who.Group, announce)
		}
	}
	// The stock Go client never unregisters: it just stops naming the group.
	for _, who := range slices.Clone(m.bySession[s]) {
		if !claimed[who] {
			m.unlink(s, who, 0)
		}
	}
	return changed
}

func (m *members) unregister(s *Session, who Membership) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unlink(s, who, 0)
}

func (m *members) detach(s *Session, grace time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range slices.Clone(m.bySession[s]) {
		m.unlink(s, who, grace)
	}
}

// unlink parts a connection from a member. If it was the last, the member
// leaves: at once, or after grace unless another connection comes.
func (m *members) unlink(s *Session, who Membership, grace time.Duration) {
	if m.bySession[s] = slices.DeleteFunc(m.bySession[s], func(w Membership) bool { return w == who }); len(m.bySession[s]) == 0 {
		delete(m.bySession, s)
	}
	p := m.find(who)
	if p == nil {
		return
	}
	delete(p.beats, s)
	p.graceUntil = time.Now().Add(grace)
	if len(p.beats) == 0 && grace == 0 {
		m.remove(who)
	}
}

func (m *members) remove(who Membership) {
	delete(m.groups[who.Group], who.ClientID)
	if len(m.groups[who.Group]) == 0 {
		delete(m.groups, who.Group)
	}
	m.propose(&command.Leave{Group: who.Group, ClientID: who.ClientID}, who.Group, true)
}

// expire drops silent connections, and members whose grace is over. It tells
// silent of each such connection, with mu held.
func (m *members) expire(now time.Time, silent func(*Session, Membership)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for group, present := range m.groups {
		for clientID, p := range present {
			who := Membership{group, clientID}
			if len(p.beats) == 0 && now.After(p.graceUntil) {
				m.remove(who)
			}
			for s, last := range p.beats {
				if now.Sub(last) > maxSilence {
					m.unlink(s, who, 0)
					silent(s, who)
				}
			}
		}
	}
}

func (m *members) propose(cmd command.Command, group string, announce bool) {
	// After a failure, which alone can be reported while mu is held, the next
	// leader starts from the state.
	m.log.Propose(cmd, func(result command.Result, err error) {
		if join, isJoin := cmd.(*command.Join); isJoin && result.Err != nil {
			m.forget(Membership{group, join.Member.ClientID})
		} else if err == nil && announce {
			m.announce(group)
		}
	})
}

// forget drops a member whose Join was refused, as one can be at the limit on
// topics. Its next heartbeat then tries again, and is told why.
func (m *members) forget(who Membership) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.find(who); p != nil {
		for s := range p.beats {
			m.unlink(s, who, 0)
		}
	}
}

// announce tells a group's members to divide its queues anew.
func (m *members) announce(group string) {
	notice := Notice{MembersChanged: group}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.groups[group] {
		for s := range p.beats {
			_ = s.notifier.Notify(notice) // a client that misses it rebalances within 20 s
		}
	}
}

// idOf returns the client id that a connection has in a group, or "".
func (m *members) idOf(s *Session, group string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range m.bySession[s] {
		if who.Group == group {
			return who.ClientID
		}
	}
	return ""
}

// describe says who a member is, by the connection that was last heard from.
func (m *members) describe(who Membership) Connection {
	m.mu.Lock()
	defer m.mu.Unlock()
	described, newest := Connection{ClientID: who.ClientID, Library: Library{Language: "OTHER"}}, time.Time{}
	if p := m.find(who); p != nil {
		for s, heard := range p.beats {
			if heard.After(newest) {
				described.Address, described.Library, newest = s.address.String(), *s.library.Load(), heard
			}
		}
	}
	return described
}

// clash describes two clients that share a member's id, if there are two. One
// client has one connection to each node, so two through one node give it away.
func (p *presence) clash(who Membership) string {
	byNode := make(map[string]*Session, len(p.beats))
	for _, s := range slices.SortedFunc(maps.Keys(p.beats), func(a, b *Session) int { return a.address.Compare(b.address) }) {
		if s.library.Load().IsTminus {
			return "" // it may reach one node under two names, and no other client has its id
		}
		if other := byNode[s.nodeID]; other != nil && other.address != s.address {
			return fmt.Sprintf("the clients at %s and %s both claim the id %q in the group %q, "+
				"so they consume the same queues; give each its own instance name", other.address, s.address, who.ClientID, who.Group)
		}
		byNode[s.nodeID] = s
	}
	return ""
}

func (m *members) clashes(s scope) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var clashes []string
	for group, present := range m.groups {
		for clientID, p := range present {
			if clash := p.clash(Membership{group, clientID}); clash != "" && s.hasGroup(group) {
				clashes = append(clashes, clash)
			}
		}
	}
	slices.Sort(clashes)
	return clashes
}

// expireMembers drops the members of groups that have fallen silent.
func (l *leader) expireMembers() error {
	l.members.expire(time.Now(), l.holders.leave)
	return nil
}
