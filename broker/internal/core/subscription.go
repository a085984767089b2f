package core

import (
	"context"

	"github.com/tminusmq/tminus/broker/internal/filter"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

var errClassFilter = transport.Errorf(transport.ReplyBadFilter,
	"tminus does not run uploaded filter classes; subscribe with an SQL92 expression instead")

func compile(s command.Subscription) (*filter.Filter, error) {
	f, err := filter.Compile(s.FilterKind, s.Filter)
	if err != nil {
		return nil, transport.Errorf(transport.ReplyBadFilter, "the filter on %.130q: %v", s.Topic, err)
	}
	return f, nil
}

// Subscription is a consumer's filter on one topic.
type Subscription struct {
	Topic         string
	FilterKind    string // [transport.FilterTag] or [transport.FilterSQL]
	Filter        string
	VersionMillis int64
	ClassFilter   bool // an uploaded Java class, which is refused
}

func (s Subscription) checked() (command.Subscription, error) {
	if s.ClassFilter {
		return command.Subscription{}, errClassFilter
	}
	checked := command.Subscription{Topic: s.Topic, FilterKind: s.FilterKind, Filter: s.Filter, VersionMillis: s.VersionMillis}
	_, err := compile(checked)
	return checked, err
}

// CheckFilter says what is wrong with a subscription, if anything.
var CheckFilter = declare(Spec{Name: "check filter", Class: Repeatable}, anyUser, inline((*call).checkFilter))

func (*call) checkFilter(s Subscription) (None, error) {
	_, err := s.checked()
	return None{}, err
}

// refreshFilter brings the pull's filter up to date, since a consumer can
// change its subscription while a pull is held.
func (p *pull) refreshFilter() error {
	s, err := p.subscription()
	if err != nil {
		s, err = p.awaitSubscription()
	}
	if err != nil && p.Quirks.DropsHeartbeats {
		p.session.askSubscriptions(p.Group)
		s, err = p.subscription()
	}
	if err == nil && (p.filter == nil || s != p.compiledFrom) {
		p.compiledFrom = s
		p.filter, err = compile(s)
	}
	return err
}

// awaitSubscription waits for the heartbeat that a pull has overtaken. After an
// error reply the client would pause for up to three seconds.
func (p *pull) awaitSubscription() (command.Subscription, error) {
	ctx, cancel := context.WithTimeout(p.session.ctx, searchTimeout)
	defer cancel()
	for {
		changed := p.state.WatchMetadata()
		s, err := p.subscription()
		if err == nil || ctx.Err() != nil {
			return s, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// subscription returns the filter in the pull itself; or else that of the member
// who is pulling; or, if its connection has sent no heartbeat, the group's newest.
// What the client has reported since then overrides a heartbeat.
func (p *pull) subscription() (command.Subscription, error) {
	asked := p.Subscription
	if p.HasFilter {
		return command.Subscription{Topic: p.Queue.Topic, FilterKind: asked.FilterKind, Filter: asked.Filter}, nil
	}
	var chosen *command.Subscription
	clientID := p.members.idOf(p.session, p.Group)
	for _, m := range p.state.View().Members(p.Group) {
		if clientID != "" && m.ClientID != clientID {
			continue
		}
		for i, s := range m.Subscriptions {
			if s.Topic == p.Queue.Topic && (chosen == nil || s.VersionMillis > chosen.VersionMillis) {
				chosen = &m.Subscriptions[i]
			}
		}
	}
	if s, found := p.session.reported.find(p.Group, p.Queue.Topic); found && (chosen == nil || s.VersionMillis > chosen.VersionMillis) {
		chosen = &s
	}
	switch {
	case chosen == nil:
		return command.Subscription{}, transport.Errorf(transport.ReplyNoSubscription,
			"no heartbeat has subscribed this consumer of the group %q to %.130q", p.Group, p.Queue.Topic)
	case chosen.VersionMillis >= asked.VersionMillis:
		return *chosen, nil
	// Java takes a new version at each rebalance, and may drop the heartbeat that
	// tells of it; the next is 30 s away. The old filter might skip what a new one
	// wants, but clients check tags again themselves, so no filter is safe.
	case asked.FilterKind != transport.FilterSQL:
		return command.Subscription{Topic: p.Queue.Topic}, nil
	}
	return command.Subscription{}, transport.Errorf(transport.ReplyStaleSubscription,
		"the subscription of the group %q to %q has changed, but no heartbeat has brought the change yet", p.Group, p.Queue.Topic)
}
