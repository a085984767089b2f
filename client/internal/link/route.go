package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// TemplateQueues is how many queues a topic gets if a send creates it.
	TemplateQueues = 4

	// maxQueues bounds what a route can make us allocate, per broker name.
	maxQueues = 1 << 16

	// routeLifetime is how soon sends follow a broker name that comes or goes.
	routeLifetime = 5 * time.Second
	// templateRouteLifetime is short because the first send makes the real route.
	templateRouteLifetime = time.Second
)

// Route says where a topic's queues are. Its lists are sorted as the Java
// client sorts them, and never change.
type Route struct {
	Brokers  []string
	Readable []remoting.Queue
	Writable []remoting.Queue

	// Absent are the broker names that tminus knows to be down. Keyed is what
	// Writable would be with them, so that an outage moves no key to another queue.
	Absent []string
	Keyed  []remoting.Queue

	// ReadOnly says that Writable is empty by design, not for want of a master.
	ReadOnly bool

	expires time.Time
}

// Route asks a name server for a topic's present route. For a topic that does
// not exist, the error wraps [outcome.ErrNotFound].
func (n *Network) Route(ctx context.Context, topic string) (*Route, error) {
	return n.fetchRoute(ctx, topic, topic, maxQueues)
}

// SendRoute returns a recent route of a topic or, if the topic does not exist,
// the route that a send would give it.
func (n *Network) SendRoute(ctx context.Context, topic string) (*Route, error) {
	n.mu.Lock()
	known := n.routes[topic]
	n.mu.Unlock()
	if known != nil && time.Now().Before(known.expires) {
		return known, nil
	}
	fetched := n.fetching.DoChan(topic, func() (any, error) { return n.refreshSendRoute(topic, known) })
	if known != nil {
		return known, nil // sends go on while the name servers are slow or away
	}
	select {
	case result := <-fetched:
		route, _ := result.Val.(*Route)
		return route, result.Err
	case <-ctx.Done():
		return nil, n.unreachable(ctx.Err())
	}
}

// ForgetRoute makes the next [Network.SendRoute] wait for a new route.
func (n *Network) ForgetRoute(topic string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.routes, topic)
}

func (n *Network) refreshSendRoute(topic string, old *Route) (*Route, error) {
	route, err := n.Route(n.ctx, topic)
	if errors.Is(err, outcome.ErrNotFound) {
		route, err = n.templateRoute(topic)
	}
	if err != nil && old == nil {
		return nil, err
	}
	if err != nil {
		kept := *old
		kept.expires = time.Now().Add(templateRouteLifetime)
		route = &kept
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes[topic] = route
	return route, nil
}

// templateRoute returns the template's route under another topic's name.
func (n *Network) templateRoute(topic string) (*Route, error) {
	template, err := n.fetchRoute(n.ctx, transport.TemplateTopic, topic, TemplateQueues)
	if errors.Is(err, outcome.ErrNotFound) {
		if _, err := n.Brokers(n.ctx); err != nil {
			return nil, err // a name server that no broker has reached yet knows no topic
		}
		return nil, outcome.Mark(errors.New("the topic does not exist, and the broker creates none by itself; create it first"), outcome.ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	// A follower may be a moment behind, and a wrong count of queues would
	// send an order key to the wrong one. Find the leaders, and ask again.
	for _, name := range template.Brokers {
		_, _ = n.broker(name).current(n.ctx) // the send itself reports a broker that is away
	}
	if route, err := n.Route(n.ctx, topic); err == nil {
		return route, nil
	}
	template.expires = time.Now().Add(templateRouteLifetime)
	return template, nil
}

// fetchRoute asks for the route of source, and lists up to limit queues of
// each broker name as queues of topic.
func (n *Network) fetchRoute(ctx context.Context, source, topic string, limit int32) (*Route, error) {
	reply, err := n.askNameServer(ctx, remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: source}, nil))
	if err != nil {
		return nil, err
	}
	if reply.Code == transport.ReplyNoTopic {
		return nil, outcome.Mark(fmt.Errorf("the topic %q does not exist", source), outcome.ErrNotFound)
	}
	var wire transport.Route
	if err := remoting.DecodeReply(reply, &wire); err != nil {
		return nil, err
	}
	hasMaster := map[string]bool{}
	for _, b := range wire.Brokers {
		n.broker(b.Name).learn(b.Addresses)
		hasMaster[b.Name] = b.Addresses[0] != ""
	}
	route := &Route{Brokers: slices.Sorted(maps.Keys(hasMaster)), expires: time.Now().Add(routeLifetime)}
	route.Absent, route.ReadOnly = n.learnAbsent(wire.AbsentBrokers), true
	all := slices.Concat(wire.Queues, wire.AbsentQueues)
	slices.SortFunc(all, func(a, b transport.RouteQueues) int { return cmp.Compare(a.Broker, b.Broker) })
	for _, q := range all {
		absent := slices.Contains(route.Absent, q.Broker)
		if q.Perm&transport.PermRead != 0 && !absent {
			route.Readable = appendQueues(route.Readable, topic, q.Broker, min(q.ReadQueues, limit))
		}
		if q.Perm&transport.PermWrite == 0 || q.WriteQueues <= 0 {
			continue
		}
		route.ReadOnly = false
		if hasMaster[q.Broker] {
			route.Writable = appendQueues(route.Writable, topic, q.Broker, min(q.WriteQueues, limit))
		}
		if hasMaster[q.Broker] || absent {
			route.Keyed = appendQueues(route.Keyed, topic, q.Broker, min(q.WriteQueues, limit))
		}
	}
	return route, nil
}

func appendQueues(queues []remoting.Queue, topic, broker string, count int32) []remoting.Queue {
	for id := range count {
		queues = append(queues, remoting.Queue{Topic: topic, Broker: broker, ID: id})
	}
	return queues
}
