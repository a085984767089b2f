package leader

import (
	"context"

	"github.com/tminusmq/tminus/broker/internal/filter"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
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

// subscriptionOf checks a subscription that a client has sent.
func subscriptionOf(s remoting.Subscription) (command.Subscription, error) {
	if s.ClassFilter {
		return command.Subscription{}, errClassFilter
	}
	checked := command.Subscription{Topic: s.Topic, FilterKind: s.FilterKind, Filter: s.Filter, VersionMillis: versionMillis(s.Version)}
	_, err := compile(checked)
	return checked, err
}

// versionMillis evens out subscription versions, which are times: Java's in
// milliseconds, and the stock Go client's in nanoseconds.
func versionMillis(version int64) int64 {
	if version > 1e15 {
		return version / 1e6
	}
	return version
}

func (c *call) checkFilter() error {
	var check remoting.FilterCheck
	if err := c.request.DecodeBody(&check); err != nil {
		return err
	}
	if _, err := subscriptionOf(check.Subscription); err != nil {
		return err
	}
	return c.succeed(nil, nil)
}

// refreshFilter brings the pull's filter up to date, since a consumer can
// change its subscription while a pull is held.
func (p *pull) refreshFilter() error {
	s, err := p.subscription()
	if err != nil {
		s, err = p.awaitSubscription()
	}
	if err != nil && p.request.Language() == remoting.LanguageJava {
		// Java drops a heartbeat that falls due while another is under way, and
		// the next is 30 s off. Only the client knows what it would have said.
		p.client.askSubscriptions(p.header.Group)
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
	ctx, cancel := context.WithTimeout(p.client.ctx, searchTimeout)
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
	h := &p.header
	if h.Flags&remoting.PullHasFilter != 0 {
		return command.Subscription{Topic: h.Topic, FilterKind: h.FilterKind, Filter: h.Filter}, nil
	}
	var chosen *command.Subscription
	clientID := p.members.idOf(p.client, h.Group)
	for _, m := range p.state.View().Members(h.Group) {
		if clientID != "" && m.ClientID != clientID {
			continue
		}
		for i, s := range m.Subscriptions {
			if s.Topic == h.Topic && (chosen == nil || s.VersionMillis > chosen.VersionMillis) {
				chosen = &m.Subscriptions[i]
			}
		}
	}
	if s, found := p.client.reported.find(h.Group, h.Topic); found && (chosen == nil || s.VersionMillis > chosen.VersionMillis) {
		chosen = &s
	}
	switch {
	case chosen == nil:
		return command.Subscription{}, transport.Errorf(transport.ReplyNoSubscription,
			"no heartbeat has subscribed this consumer of the group %q to %.130q", h.Group, h.Topic)
	case chosen.VersionMillis >= versionMillis(h.SubVersion):
		return *chosen, nil
	// Java takes a new version at each rebalance, and may drop the heartbeat that
	// tells of it; the next is 30 s away. The old filter might skip what a new one
	// wants, but clients check tags again themselves, so no filter is safe.
	case h.FilterKind != transport.FilterSQL:
		return command.Subscription{Topic: h.Topic}, nil
	}
	return command.Subscription{}, transport.Errorf(transport.ReplyStaleSubscription,
		"the subscription of the group %q to %q has changed, but no heartbeat has brought the change yet", h.Group, h.Topic)
}
