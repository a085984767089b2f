package metrics

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// Clients choose the names of groups and topics, so their series need a bound.
const (
	maxGroups      = 500
	maxGroupTopics = 20
)

// What the leader reports of consumer groups.
var (
	groupsOmitted = gauge("tminus_groups_omitted", "Consumer groups that are left out of the metrics because there are too many.")

	groupLag      = gauge("tminus_group_lag_messages", "Messages of a topic that the group has not committed or acknowledged.", "group", "topic")
	groupLagAge   = gauge("tminus_group_lag_seconds", "How long ago the oldest of those messages entered its queue, or 0.", "group", "topic")
	groupInFlight = gauge("tminus_group_in_flight_messages", "Those of the messages that were handed out under a lease.", "group", "topic")
	groupMembers  = gauge("tminus_group_members", "Clients in the group.", "group")
	groupDisabled = gauge("tminus_group_disabled", "1 if the group is switched off.", "group")
	groupRetries  = counter("tminus_group_retries_total", "Messages that have come back to the group for another try.", "group")
	groupDead     = counter("tminus_group_dead_letters_total", "Messages that the group has given up on.", "group")
	groupDropped  = counter("tminus_group_dropped_total", "Messages that were removed while the group had yet to consume them.", "group")

	unreadBytes  = gauge("tminus_group_unread_bytes", "What retention keeps of a topic for the group: unconsumed messages, retries or dead letters.", "group", "topic")
	expiredBytes = gauge("tminus_group_expired_unread_bytes", "The same, if the group has left any of it unconsumed past fileReservedTime, or else 0.", "group", "topic")
)

func (m *Meter) readGroups(s scrape) error {
	leader := m.leader.Load()
	if leader == nil {
		return nil
	}
	all, err := (*leader).GroupReports()
	if err != nil {
		return err
	}
	groups, now, state := mostTroubled(all), m.node.Now(), m.node.Replica().State()
	s.put(groupsOmitted, float64(len(all)-len(groups)))
	for _, g := range groups {
		retries, retriesErr := everStored(state, transport.RetryPrefix+g.Name)
		dead, deadErr := everStored(state, transport.DeadLetterPrefix+g.Name)
		if err := cmp.Or(retriesErr, deadErr); err != nil {
			return err
		}
		s.put(groupRetries, float64(retries+g.Redelivered), g.Name)
		s.put(groupDead, float64(dead), g.Name)
		s.put(groupDropped, float64(g.Dropped), g.Name)
		s.put(groupMembers, float64(len(g.Members)), g.Name)
		s.put(groupDisabled, oneIf(!g.On), g.Name)
		for _, t := range g.Topics {
			s.put(groupLag, float64(t.Behind), g.Name, t.Topic)
			s.put(groupInFlight, float64(t.InFlight), g.Name, t.Topic)
			s.put(groupLagAge, secondsSince(t.Oldest, now), g.Name, t.Topic)
		}
	}
	for _, u := range m.node.Unread() {
		s.put(unreadBytes, float64(u.Bytes), u.Group, u.Topic)
		s.put(expiredBytes, float64(u.Bytes)*oneIf(u.IsForgotten()), u.Group, u.Topic)
	}
	return nil
}

// mostTroubled cuts the groups and their topics down to the bounds. It keeps
// those that an alert is likeliest to be about.
func mostTroubled(groups []transport.GroupReport) []transport.GroupReport {
	slices.SortStableFunc(groups, func(a, b transport.GroupReport) int {
		return cmp.Or(cmp.Compare(oneIf(a.On), oneIf(b.On)), cmp.Compare(b.Behind, a.Behind), cmp.Compare(b.DeadLetters, a.DeadLetters))
	})
	groups = groups[:min(len(groups), maxGroups)]
	for i, g := range groups {
		slices.SortStableFunc(g.Topics, func(a, b transport.TopicLag) int { return cmp.Compare(b.Behind, a.Behind) })
		groups[i].Topics = g.Topics[:min(len(g.Topics), maxGroupTopics)]
	}
	return groups
}

// everStored counts the messages that have entered a topic, which may not exist.
func everStored(state *fsm.State, name string) (total int64, err error) {
	topic, _ := state.View().Topic(name)
	for id := range max(topic.ReadQueues, topic.WriteQueues) {
		bounds, err := state.View().Bounds(command.QueueID{Topic: name, ID: id})
		if err != nil && !errors.Is(err, command.ErrNoTopic) && !errors.Is(err, command.ErrNoQueue) { // it has just been changed
			return 0, err
		}
		total += bounds.Max
	}
	return total, nil
}
