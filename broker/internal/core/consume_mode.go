package core

import (
	"cmp"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// A group either pulls a topic or receives it. Whichever kind of consumer came first keeps
// the other out, until it has stopped. The checks here only keep two kinds from taking turns.
// That nothing is skipped is up to the state, in which both share one offset.

// ConsumeModeRequest says how those of a group's consumers that ask should consume a topic.
type ConsumeModeRequest struct {
	GroupTopic
	Pop bool // receive it; otherwise pull it
}

// SetConsumeMode sets what [Assignment] returns.
var SetConsumeMode = declare(Spec{Name: "set consume mode", Class: Idempotent},
	func(u *auth.User, r ConsumeModeRequest) error { return u.MayManageGroup(r.Group) }, (*call).setConsumeMode)

func (c *call) setConsumeMode(r ConsumeModeRequest, _ *None) error {
	if err := cmp.Or(checkGroup(r.Group), command.NewTopic(r.Topic, 1).Check()); err != nil {
		return err
	}
	if r.Pop && isRetryTopic(r.Topic) {
		return invalidf("%q is a retry topic, which has no consume mode of its own", r.Topic)
	}
	return c.proposeAndAudit(&command.SetConsumeMode{Group: r.Group, Topic: r.Topic, Pop: r.Pop},
		"an operator has set a consume mode", zap.String("group", r.Group), zap.String("topic", r.Topic), zap.Bool("pop", r.Pop))
}

// AssignmentRequest asks how a member should consume a topic.
type AssignmentRequest struct {
	GroupTopic
	ClientID string
}

// AssignmentReply has what it takes to divide a topic's queues.
type AssignmentReply struct {
	Pop       bool
	ClientIDs []string // of the group's members, sorted
}

// Assignment is for a consumer that leaves the division of queues to the broker.
var Assignment = declare(Spec{Name: "assignment", Class: Repeatable},
	func(u *auth.User, r AssignmentRequest) error { return mayConsume(u, r.Group, r.Topic) }, inline((*call).assignment))

func (c *call) assignment(r AssignmentRequest) (reply AssignmentReply, err error) {
	if err := checkGroup(r.Group); err != nil {
		return reply, err
	}
	for _, m := range c.state.View().Members(r.Group) {
		reply.ClientIDs = append(reply.ClientIDs, m.ClientID)
	}
	reply.Pop, err = c.state.View().InPopMode(r.Group, r.Topic)
	return reply, err
}

func (l *leader) subscriber(group, topic string, wanted func(command.Member) bool) (clientID string, found bool) {
	members := l.state.View().Members(group)
	if i := slices.IndexFunc(members, func(m command.Member) bool { return wanted(m) && m.Subscribes(topic) }); i >= 0 {
		return members[i].ClientID, true
	}
	return "", false
}

// isReading reports whether a group has a running consumer of a topic. One that
// receives need not have told of its subscriptions.
func (l *leader) isReading(group, topic string) bool {
	_, found := l.subscriber(group, topic, func(command.Member) bool { return true })
	return found || l.receivers.isActive(GroupTopic{group, topic}, l.cluster.Now())
}

// puller returns a member that subscribes to a topic, and does not say that it receives.
func (l *leader) puller(group, topic string) (clientID string, found bool) {
	return l.subscriber(group, topic, func(m command.Member) bool { return m.Type != transport.ConsumePop })
}

// startReceiving proposes nothing for a group that has its cursors and its subscription.
func (r *receive) startReceiving(t command.Topic) error {
	view := r.state.View()
	f := fsm.Filter{Kind: r.Subscription.FilterKind, Expression: r.Subscription.Filter}
	// Only news counts, or two consumers that disagree would write an entry with each poll.
	isNews, besideOthers := r.polls.useFilter(f, r.cluster.Now())
	if _, hasAll := view.Cursor(r.Group, command.QueueID{Topic: t.Name, ID: t.ReadQueues - 1}); hasAll && (!isNews || r.isOnlyFilter(f)) {
		return nil
	}
	if clientID, pulled := r.puller(r.Group, r.Topic); pulled && !view.Receives(r.Group, r.Topic) {
		// A Java consumer's heartbeat is the same in either mode.
		if pop, err := view.InPopMode(r.Group, r.Topic); err != nil || !pop {
			return cmp.Or(err, transport.Errorf(transport.ReplyNoPermission,
				"the group %q pulls %q, so it cannot receive it too; stop its members that pull, such as %q, or use another group",
				r.Group, r.Topic, clientID))
		}
	}
	_, err := r.log.Apply(&command.StartReceiving{
		Group: r.Group, Topic: r.Topic, FilterKind: f.Kind, Filter: f.Expression, FromFirst: r.FromFirst, BesideOthers: besideOthers,
	})
	return err
}

// isOnlyFilter reports whether the state has the poll's filter, and no other in use.
func (r *receive) isOnlyFilter(f fsm.Filter) bool {
	last, lastErr := r.state.View().LastSubscriber(r.Group, r.Topic)
	passage, err := r.state.View().Passage(r.Group, command.QueueID{Topic: r.Topic}, 0)
	return lastErr == nil && err == nil && last.Subscriptions[0].Filter == f.Expression && slices.Equal(passage.InUse, []fsm.Filter{f})
}

// stopReceiving lets a pull take a topic over from consumers that no longer receive it.
// It always gets a retry topic, which they take only if no member pulls it.
func (p *pull) stopReceiving() error {
	of := GroupTopic{p.Group, p.Queue.Topic}
	if !p.state.View().Receives(of.Group, of.Topic) {
		return nil
	}
	if of.Topic != transport.RetryPrefix+of.Group {
		now := p.cluster.Now()
		_, hasMember := p.subscriber(of.Group, of.Topic, func(m command.Member) bool { return m.Type == transport.ConsumePop })
		if hasMember || p.receivers.isActive(of, now) || now.Sub(p.receivers.since) < receiverGrace {
			return transport.Errorf(transport.ReplyNoPermission,
				"the group %q receives %q by gRPC or POP, so it cannot pull it too; stop those consumers and wait %s, or use another group",
				of.Group, of.Topic, receiverGrace)
		}
	}
	return p.applyPausing(of.Group, &command.StopReceiving{Group: of.Group, Topic: of.Topic})
}
