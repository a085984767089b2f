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
	ClientID       string
	Memberships    []Membership
	ProducerGroups []string
	Library        Library
	User           string // who signed it, if that was checked

	// Holders are where it has asked for leases that are renewed, with or without a heartbeat.
	Holders []Membership
}

// Consumes reports whether the leader should be told of the connection's end, by a [Goodbye].
func (c Claims) Consumes() bool { return len(c.Memberships)+len(c.Holders) > 0 }

// Any reports whether the leader may have something to tell the connection.
func (c Claims) Any() bool { return c.Consumes() || len(c.ProducerGroups) > 0 }

// ClaimsAfter returns a connection's claims once it has made a request.
func (n *Node) ClaimsAfter(claims Claims, request Request) Claims {
	switch r := request.(type) {
	case *Call[HeartbeatRequest, None]:
		// One that is refused would otherwise take a member's place, and end it by leaving.
		if user, allowed := n.claimant(r); allowed && r.Argument.check() == nil {
			return claimsOf(r.Argument, user, claims.Holders)
		}
	case *Call[ReceiveRequest, ReceiveReply]:
		// A holder is named after its own connection, so a claim needs no right.
		who := Membership{r.Argument.Group, r.Argument.ClientID}
		if r.Argument.AutoRenew && !slices.Contains(claims.Holders, who) && len(claims.Holders) < maxClientGroups && r.Argument.check() == nil {
			claims.Holders = append(slices.Clip(claims.Holders), who)
		}
	case *Call[UnregisterRequest, None]:
		left := func(m Membership) bool { return m == r.Argument.Membership }
		claims.Memberships = slices.DeleteFunc(slices.Clone(claims.Memberships), left)
		claims.Holders = slices.DeleteFunc(slices.Clone(claims.Holders), left)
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

func claimsOf(beat HeartbeatRequest, user string, holders []Membership) Claims {
	claims := Claims{ClientID: beat.ClientID, ProducerGroups: beat.ProducerGroups, Library: beat.Library, User: user, Holders: holders}
	for _, consumer := range beat.Consumers {
		claims.Memberships = append(claims.Memberships, Membership{consumer.Group, beat.ClientID})
	}
	return claims
}
