package remoting

import (
	"slices"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// A stock producer keeps a route for 30 s whatever happens, but repeats a failed send under
// another broker name. So a cluster of one Raft group lists a second name, which points to
// a follower and can only be written to. It has as many queues as the first, so a selector
// that takes a hash modulo their number still puts a key in the same queue.

// standbySuffix has a character that no broker's name can have.
const standbySuffix = "~standby"

// standby returns the address to list under the second name, if this request's client is
// to get one. Other clients than Java's and Go's order their queues otherwise, or need none.
func (r *request) standby() (address string, isOwn bool) {
	language := r.frame.Language()
	isStock := language == wire.LanguageJava || language == wire.LanguageGo && !r.frame.IsFromTminus()
	if r.Standby == nil || !isStock || multigroup.HasSeveral(r.Cluster()) {
		return "", false
	}
	return r.Standby()
}

// mayAskTwice reports whether the client may send this request under both names. Java's
// tools ask every broker of a route.
func (r *request) mayAskTwice() bool {
	return r.Standby != nil && r.frame.Language() == wire.LanguageJava
}

func standbyOf(broker transport.RouteBroker, address string) transport.RouteBroker {
	return transport.RouteBroker{Name: broker.Name + standbySuffix, Cluster: broker.Cluster, Addresses: map[int64]string{0: address}}
}

// withStandby leaves out a group's own topics. Tools go by a retry topic's route when they
// add up a group's rates, and a consumer keeps a message that it could not send there.
func withStandby(route transport.Route, topic, address string) transport.Route {
	isOfGroup := strings.HasPrefix(topic, transport.RetryPrefix) || strings.HasPrefix(topic, transport.DeadLetterPrefix)
	if address == "" || isOfGroup || len(route.Brokers) != 1 || route.Queues[0].Perm&transport.PermWrite == 0 {
		return route
	}
	broker, queues := standbyOf(route.Brokers[0], address), route.Queues[0]
	// The count of read queues stays: a producer takes the template's for those it writes to.
	queues.Broker, queues.Perm = broker.Name, queues.Perm&^transport.PermRead
	route.Brokers, route.Queues = append(slices.Clip(route.Brokers), broker), append(slices.Clip(route.Queues), queues)
	return route
}

// asClusterInfo gives the second name an address, since RocketMQ Dashboard and the exporter look up
// each name of a route here. It is in no cluster, so commands for a whole cluster pass it over.
func asClusterInfo(r *request, info transport.ClusterInfo) {
	own, listed := info.Brokers[r.BrokerName]
	if address, _ := r.standby(); address != "" && listed && r.mayAskTwice() {
		broker := standbyOf(own, address)
		info.Brokers[broker.Name] = broker
	}
	asJSON(r, info)
}
