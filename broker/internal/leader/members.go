package leader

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
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// graceAfterLoss is how long a member keeps its place when its connections
	// are lost with a node, not closed. It outlasts one interval of heartbeats.
	graceAfterLoss = 35 * time.Second

	// maxSilence is how long a connection counts without a heartbeat.
	maxSilence = 120 * time.Second
)

// log is where changes of membership go. A *raftnode.Term is one.
type log interface {
	Propose(cmd command.Command, done func(command.Result, error))
}

// members ties the replicated members of groups to their connections. A member
// has several, since stock consumers send heartbeats to every replica, and it
// leaves with the last.
type members struct {
	log    log
	logger *zap.Logger

	// mu is held while proposing, so that the log has joins and leaves in the
	// order in which they were decided.
	mu       sync.Mutex
	groups   map[string]map[string]*presence // by group, then client id
	byClient map[*Client][]Membership
}

type presence struct {
	member     command.Member        // as last proposed
	beats      map[*Client]time.Time // each connection's last heartbeat
	graceUntil time.Time             // counts while there is no connection
}

// newMembers starts with the members in the state, whose connections are yet to
// find this leader.
func newMembers(state *fsm.State, log log, logger *zap.Logger, now time.Time) *members {
	m := &members{log: log, logger: logger, groups: make(map[string]map[string]*presence), byClient: make(map[*Client][]Membership)}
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
	p := &presence{member: member, beats: make(map[*Client]time.Time)}
	m.groups[group][member.ClientID] = p
	return p
}

func (m *members) find(who Membership) *presence { return m.groups[who.Group][who.ClientID] }

// attach ties a connection to those of its members that still exist.
func (m *members) attach(c *Client, claimed []Membership) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range claimed {
		if p := m.find(who); p != nil {
			m.link(c, who, p, time.Now())
		}
	}
}

func (m *members) link(c *Client, who Membership, p *presence, now time.Time) {
	_, linked := p.beats[c]
	p.beats[c] = now
	if linked {
		return
	}
	m.byClient[c] = append(m.byClient[c], who)
	if clash := p.clash(who); clash != "" {
		m.logger.Warn("two clients claim one id", zap.String("problem", clash))
	}
}

// beat takes a connection's heartbeat, and reports whether it proposed a join.
func (m *members) beat(c *Client, joins []command.Join, now time.Time) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.ctx.Err() != nil {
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
		m.link(c, who, p, now)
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
	for _, who := range slices.Clone(m.byClient[c]) {
		if !claimed[who] {
			m.unlink(c, who, 0)
		}
	}
	return changed
}

func (m *members) unregister(c *Client, who Membership) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unlink(c, who, 0)
}

func (m *members) detach(c *Client, grace time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range slices.Clone(m.byClient[c]) {
		m.unlink(c, who, grace)
	}
}

// unlink parts a connection from a member. If it was the last, the member
// leaves: at once, or after grace unless another connection comes.
func (m *members) unlink(c *Client, who Membership, grace time.Duration) {
	if m.byClient[c] = slices.DeleteFunc(m.byClient[c], func(w Membership) bool { return w == who }); len(m.byClient[c]) == 0 {
		delete(m.byClient, c)
	}
	p := m.find(who)
	if p == nil {
		return
	}
	delete(p.beats, c)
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

// expire drops silent connections, and members whose grace is over.
func (m *members) expire(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for group, present := range m.groups {
		for clientID, p := range present {
			who := Membership{group, clientID}
			if len(p.beats) == 0 && now.After(p.graceUntil) {
				m.remove(who)
			}
			for c, last := range p.beats {
				if now.Sub(last) > maxSilence {
					m.unlink(c, who, 0)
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
		for c := range p.beats {
			m.unlink(c, who, 0)
		}
	}
}

// announce tells a group's members to divide its queues anew.
func (m *members) announce(group string) {
	notice := remoting.NewRequest(remoting.RequestMembersChanged, &remoting.GroupHeader{Group: group}, nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.groups[group] {
		for c := range p.beats {
			_ = c.notifier.Notify(notice) // a client that misses it rebalances within 20 s
		}
	}
}

// idOf returns the client id that a connection has in a group, or "".
func (m *members) idOf(c *Client, group string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range m.byClient[c] {
		if who.Group == group {
			return who.ClientID
		}
	}
	return ""
}

// describe says who a member is, by the connection that was last heard from.
func (m *members) describe(who Membership) remoting.Connection {
	m.mu.Lock()
	defer m.mu.Unlock()
	described, newest := remoting.Connection{ClientID: who.ClientID, Library: remoting.Library{Language: "OTHER"}}, time.Time{}
	if p := m.find(who); p != nil {
		for c, heard := range p.beats {
			if heard.After(newest) {
				described.Address, described.Library, newest = c.address.String(), *c.library.Load(), heard
			}
		}
	}
	return described
}

// clash describes two clients that share a member's id, if there are two. One
// client has one connection to each node, so two through one node give it away.
func (p *presence) clash(who Membership) string {
	byNode := make(map[string]*Client, len(p.beats))
	for _, c := range slices.SortedFunc(maps.Keys(p.beats), func(a, b *Client) int { return a.address.Compare(b.address) }) {
		if other := byNode[c.nodeID]; other != nil && other.address != c.address {
			return fmt.Sprintf("the clients at %s and %s both claim the id %q in the group %q, "+
				"so they consume the same queues; give each its own instance name", other.address, c.address, who.ClientID, who.Group)
		}
		byNode[c.nodeID] = c
	}
	return ""
}

func (m *members) clashes() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var clashes []string
	for group, present := range m.groups {
		for clientID, p := range present {
			if clash := p.clash(Membership{group, clientID}); clash != "" {
				clashes = append(clashes, clash)
			}
		}
	}
	slices.Sort(clashes)
	return clashes
}
