package core

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// A request is a stored message that names its sender. The reply goes straight
// to that client's connection, and is not stored: nobody else could use it.
//
// Anyone can claim a client id. So the request is made to name its user too, as
// "USER/CLIENT", and the reply goes only to a connection of that user.

// ReplyTopic returns the topic that consumers send their replies to.
func (n *Node) ReplyTopic() string { return n.config.ClusterName + "_REPLY_TOPIC" }

// withReplyAddress completes the properties of a request, and leaves all others as they are.
func (c *call) withReplyAddress(p record.Properties) record.Properties {
	clientID := p.Get(record.PropertyReplyTo)
	// One that has the cluster is being sent on, and its reply is still for the first sender.
	if clientID == "" || len(clientID) > maxClientIDBytes || p.Get(record.PropertyCluster) != "" {
		return p
	}
	c.clients.add(c.session, clientID) // its next heartbeat may be 30 s away
	var user string
	if c.user != nil {
		user = c.user.Name
	}
	return p.With(record.PropertyCluster, c.config.ClusterName).With(record.PropertyReplyTo, user+"/"+clientID)
}

// ReplyMessage is a reply on its way to the requester.
type ReplyMessage struct {
	SendRequest
	BornHost, StoreHost netip.AddrPort
	StoreMillis         int64
}

// Reply hands a reply to the client that is waiting for it.
var Reply = declare(Spec{Name: "reply", Class: Change, Metric: metrics.Send},
	func(u *auth.User, r SendRequest) error { return u.MaySend(r.Queue.Topic) }, background((*call).reply))

func (c *call) reply(r SendRequest) (None, error) {
	if r.Queue.Topic != c.ReplyTopic() {
		return None{}, illegalf("a reply goes to the topic %q, not to %.130q", c.ReplyTopic(), r.Queue.Topic)
	}
	if err := c.checkSend(&r); err != nil {
		return None{}, err
	}
	address := r.Properties.Get(record.PropertyReplyTo)
	user, clientID, _ := strings.Cut(address, "/") // no user's name has a slash
	sessions := slices.DeleteFunc(c.clients.sessions(clientID), func(s *Session) bool { return !s.unchecked() && *s.user.Load() != user })
	if len(sessions) == 0 { // on this code, the sender tries another Raft group
		return None{}, transport.Errorf(transport.ReplySystemError, "the requester %.130q is not connected", address)
	}
	reply := &ReplyMessage{SendRequest: r, BornHost: c.session.address, StoreHost: c.log.Host(), StoreMillis: c.cluster.Now().UnixMilli()}
	_, err := c.askOnce(sessions, Question{Reply: reply})
	return None{}, err
}
