package leader

import (
	"slices"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/conf"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Route returns the route of a name, as far as this node knows, and whether it has one.
func Route(node *cluster.Node, file conf.File, name string) (remoting.Route, bool) {
	if t, exists := routedTopic(node.Replica().State(), file, name); exists {
		return node.Route(t), true
	}
	if route, exists := node.RouteElsewhere(name); exists {
		return route, true
	}
	return routeOfBrokers(node, file, name)
}

// routedTopic returns the topic of this Raft group that clients are told of, if any.
func routedTopic(state *fsm.State, file conf.File, name string) (command.Topic, bool) {
	if t, exists := state.View().Topic(name); exists {
		return t, true
	}
	if name == transport.TemplateTopic && file.AutoCreateTopics {
		template := command.NewTopic(name, int32(file.TemplateQueues))
		template.Perm |= transport.PermTemplate
		return template, true
	}
	// A consumer asks for its retry topic before the heartbeat that creates it.
	// Told "no such topic", it would miss its first retries until its next poll.
	group, isRetry := strings.CutPrefix(name, transport.RetryPrefix)
	return command.NewTopic(name, 1), isRetry && transport.CheckGroup(group) == nil
}

// routeOfBrokers returns the route of the cluster's name, or of a broker's. Java's
// createTopic takes such a name, and creates the topic on the brokers in its route.
func routeOfBrokers(node *cluster.Node, file conf.File, name string) (remoting.Route, bool) {
	// An application may want a topic of the same name. With a route, its producer
	// does not turn to the template, so these are the queues that its send creates.
	t := command.NewTopic(name, int32(min(clientQueues, file.TemplateQueues)))
	if name == file.ClusterName {
		return node.Route(t), true
	}
	if !slices.ContainsFunc(node.Brokers(), func(b transport.BrokerStatus) bool { return b.Name == name }) {
		return remoting.Route{}, false
	}
	all := node.Route(t)
	route := remoting.Route{
		Brokers: slices.DeleteFunc(all.Brokers, func(b remoting.RouteBroker) bool { return b.Name != name }),
		Queues:  slices.DeleteFunc(all.Queues, func(q remoting.RouteQueues) bool { return q.Broker != name }),
	}
	return route, len(route.Brokers) > 0
}

// route is asked only about topics that the client's own node does not know.
func (c *call) route() error {
	var h remoting.TopicHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if _, exists := c.state.View().Topic(h.Topic); !exists && h.Topic == transport.TraceTopic {
		// A tracing client asks for this route first, and drops its records in
		// silence if it cannot send them. So this topic never waits for an operator.
		return c.propose(&command.PutTopic{Topic: command.NewTopic(h.Topic, 1)}, func(command.Result) error { return c.background(c.answerRoute) })
	}
	return c.answerRoute()
}

func (c *call) answerRoute() error {
	t, err := c.askedTopic()
	if err != nil {
		return err
	}
	return c.succeed(nil, remoting.EncodeBody(c.cluster.Route(t)))
}
