package core

import (
	"cmp"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport/record"
)

// producers knows the connections of each producer group, which can be asked about its transactions.
type producers struct{ *sessionIndex }

func newProducers() *producers { return &producers{newSessionIndex()} }

// checkBack asks one producer about a half message, and reports whether there
// was one. Their order varies, so one that never answers is not always it.
func (p *producers) checkBack(half record.Record) bool {
	notice := Notice{HalfMessage: half.Append(nil)}
	for _, s := range p.sessions(half.Properties.Get(record.PropertyProducerGroup)) {
		// The notice carries the message, so it is not for anyone who names the group.
		if s.may((*auth.User).MaySend, half.Topic) && s.notifier.Notify(notice) == nil {
			return true
		}
	}
	return false
}

// ListProducers returns the connected clients of a producer group, or of all if it is given no name.
var ListProducers = declare(Spec{Name: "list producers", Class: Repeatable}, monitors, background((*call).listProducers))

func (c *call) listProducers(only string) (map[string][]Connection, error) {
	groups := []string{only}
	if only == "" {
		groups = c.producers.names()
	}
	byGroup := make(map[string][]Connection)
	for _, group := range groups {
		var all []Connection
		for _, s := range c.producers.sessions(group) {
			// One that has only sent a half message has yet to give its id.
			id := cmp.Or(c.clients.firstName(s), s.address.String())
			all = append(all, Connection{ClientID: id, Address: s.address.String(), Library: *s.library.Load()})
		}
		// A client has a connection to each node that it uses.
		slices.SortFunc(all, func(a, b Connection) int {
			return cmp.Or(cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.Address, b.Address))
		})
		if len(all) > 0 {
			byGroup[group] = slices.CompactFunc(all, func(a, b Connection) bool { return a.ClientID == b.ClientID })
		}
	}
	return byGroup, nil
}
