package core

import "slices"

// Membership is one client id in one consumer group.
type Membership struct {
	Group    string
	ClientID string
}

// Claims are what a connection's last heartbeat said that it is. Its node keeps them, so
// that a new leader knows at once, without waiting for the next heartbeat.
type Claims struct {
	Memberships    []Membership
	ProducerGroups []string
	Library        Library
	User           string // who signed it, if that was checked
}

// Any reports whether the leader may have something to tell the connection.
func (c Claims) Any() bool { return len(c.Memberships)+len(c.ProducerGroups) > 0 }

// ClaimsAfter returns a connection's claims once it has made a request.
func (n *Node) ClaimsAfter(claims Claims, request Request) Claims {
	switch r := request.(type) {
	case *Call[HeartbeatRequest, None]:
		// One that is refused would otherwise take a member's place, and end it by leaving.
		if user, allowed := n.claimant(r); allowed && r.Argument.check() == nil {
			return claimsOf(r.Argument, user)
		}
	case *Call[UnregisterRequest, None]:
		claims.Memberships = slices.DeleteFunc(slices.Clone(claims.Memberships), func(m Membership) bool { return m == r.Argument.Membership })
		claims.ProducerGroups = slices.DeleteFunc(slices.Clone(claims.ProducerGroups), func(group string) bool { return group == r.Argument.ProducerGroup })
	}
	return claims
}

func (n *Node) claimant(heartbeat Request) (name string, allowed bool) {
	if n.guard.Open() {
		return "", true
	}
	user, err := heartbeat.authorize(n.guard)
	if err != nil {
		return "", false
	}
	return user.Name, true
}

func claimsOf(beat HeartbeatRequest, user string) Claims {
	claims := Claims{ProducerGroups: beat.ProducerGroups, Library: beat.Library, User: user}
	for _, consumer := range beat.Consumers {
		claims.Memberships = append(claims.Memberships, Membership{consumer.Group, beat.ClientID})
	}
	return claims
}
