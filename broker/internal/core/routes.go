package core

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// KnownRoute returns the route of a name, as far as this node knows, and whether it has one.
func (n *Node) KnownRoute(name string) (transport.Route, bool) {
	if t, err := n.routedTopic(name); err == nil {
		return n.cluster.Route(t), true
	}
	if route, exists := n.cluster.RouteElsewhere(name); exists {
		return route, true
	}
	return n.routeOfBrokers(name)
}

// routedTopic returns the topic of this Raft group that clients are told of.
func (n *Node) routedTopic(name string) (command.Topic, error) {
	if t, exists := n.state.View().Topic(name); exists {
		return t, nil
	}
	if name == transport.TemplateTopic && n.config.AutoCreateTopics {
		template := command.NewTopic(name, int32(n.config.TemplateQueues))
		template.Perm |= transport.PermTemplate
		return template, nil
	}
	if name == n.ReplyTopic() {
		return command.NewTopic(name, 1), nil
	}
	// A consumer asks for its retry topic before the heartbeat that creates it.
	// Told "no such topic", it would miss its first retries until its next poll.
	if group, isRetry := strings.CutPrefix(name, transport.RetryPrefix); isRetry && transport.CheckGroup(group) == nil {
		return command.NewTopic(name, 1), nil
	}
	return command.Topic{}, errNoTopic(name)
}

// routeOfBrokers returns the route of the cluster's name, or of a broker's. Java's
// createTopic takes such a name, and creates the topic on the brokers in its route.
func (n *Node) routeOfBrokers(name string) (transport.Route, bool) {
	// An application may want a topic of the same name. With a route, its producer
	// does not turn to the template, so these are the queues that its send creates.
	t := command.NewTopic(name, n.createdQueues(0))
	if name == n.config.ClusterName {
		return n.cluster.Route(t), true
	}
	if !slices.ContainsFunc(n.cluster.Brokers(), func(b transport.BrokerStatus) bool { return b.Name == name }) {
		return transport.Route{}, false
	}
	all := n.cluster.Route(t)
	route := transport.Route{
		Brokers: slices.DeleteFunc(all.Brokers, func(b transport.RouteBroker) bool { return b.Name != name }),
		Queues:  slices.DeleteFunc(all.Queues, func(q transport.RouteQueues) bool { return q.Broker != name }),
	}
	return route, len(route.Brokers) > 0
}

// RouteOnDemand returns a topic's route or, if its first send would create the topic,
// the route that it will have. It is for clients that know nothing of the template.
var RouteOnDemand = LocalOperation[string, transport.Route]{(*auth.User).MaySeeTopic, (*Node).routeOnDemand}

func (n *Node) routeOnDemand(_ *auth.User, name string) (transport.Route, error) {
	if route, exists := n.KnownRoute(name); exists {
		return route, nil
	}
	// A send to a queue that the real topic lacks would fail, or be out of order.
	if err := n.guard.CatchUp(context.Background()); err != nil {
		return transport.Route{}, transport.Errorf(transport.ReplyUnavailable, "no leader is serving, so it is not known whether the topic %q exists", name)
	}
	if route, exists := n.KnownRoute(name); exists {
		return route, nil
	}
	t := command.NewTopic(name, n.createdQueues(0))
	if t.Check() != nil || !n.config.AutoCreateTopics {
		return transport.Route{}, ErrNoTopic(name)
	}
	return n.cluster.Route(t), nil
}

// createdQueues returns how many queues a send gives a new topic, if it asks for so many.
func (n *Node) createdQueues(asked int32) int32 {
	return min(cmp.Or(max(asked, 0), clientQueues), int32(n.config.TemplateQueues))
}

// Route is for a topic that the client's own node does not know. Anyone may ask:
// RocketMQ's name server checks nobody, so clients take no care to sign for it.
var Route = declare(Spec{Name: "route", Class: Repeatable}, nil, background((*call).route))

func (c *call) route(name string) (transport.Route, error) {
	// A tracing client asks for this route first, and drops its records in
	// silence if it cannot send them. So this topic never waits for an operator.
	if _, exists := c.state.View().Topic(name); !exists && name == transport.TraceTopic {
		if _, err := c.log.Apply(&command.PutTopic{Topic: command.NewTopic(name, 1)}); err != nil {
			return transport.Route{}, err
		}
	}
	t, err := c.routedTopic(name)
	if err != nil {
		return transport.Route{}, err
	}
	return c.cluster.Route(t), nil
}
