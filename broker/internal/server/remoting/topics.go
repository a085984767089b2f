package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// route does not say "no such topic" by what this node knows. It may only be behind, and
// that answer stops a stock Go consumer from starting.
func route(r *request, h *wire.TopicHeader) {
	known, exists := r.Core.KnownRoute(h.Topic)
	if !exists && !r.admitted { // a stranger gets no session with the leader, so this node catches up instead
		if r.Guard.CatchUp(r.ctx) != nil {
			r.fail(forward.ErrNoLeader)
			return
		}
		known, exists = r.Core.KnownRoute(h.Topic)
	}
	asRoute := func(r *request, route transport.Route) {
		standby, _ := r.standby()
		asJSON(r, wire.Route{Route: withStandby(route, h.Topic, standby)})
	}
	switch {
	case exists:
		asRoute(r, known)
	case r.admitted || h.Topic == transport.TraceTopic: // the leader creates that one, once
		call(r, core.Route, h.Topic, asRoute)
	default:
		r.fail(core.ErrNoTopic(h.Topic))
	}
}

func asTopicList(r *request, names []string) { asJSON(r, wire.TopicList{Topics: names}) }

func topicConfig(r *request, h *wire.TopicHeader) {
	call(r, core.GetTopic, h.Topic, func(r *request, t core.TopicConfig) { asJSON(r, wire.TopicConfig(t)) })
}

func topicStats(r *request, h *wire.TopicHeader) {
	call(r, core.TopicStats, h.Topic, func(r *request, queues []core.QueueStats) {
		stats := wire.TopicStats{Queues: wire.QueueTable[wire.QueueStats]{}}
		for _, q := range queues {
			stats.Queues[r.wireQueue(q.Queue)] = wire.QueueStats{Min: q.Min, Max: q.Max, LastMillis: q.LastMillis}
		}
		asJSON(r, stats)
	})
}

func topicGroups(r *request, h *wire.TopicHeader) {
	call(r, core.TopicGroups, h.Topic, func(r *request, groups []string) { asJSON(r, wire.GroupNames{Groups: append([]string{}, groups...)}) })
}

func updateTopic(r *request, h *wire.UpdateTopicHeader) {
	if err := checkTopicFields(h); err != nil {
		r.refuse(err)
		return
	}
	call(r, core.PutTopic, core.PutTopicRequest{
		TopicConfig: core.TopicConfig{Name: h.Topic, ReadQueues: h.ReadQueues, WriteQueues: h.WriteQueues, Perm: h.Perm},
		KeepQueues:  h.KeepQueues, KeepPerm: h.KeepPerm,
	}, noReply)
}

func deleteTopic(r *request, h *wire.TopicHeader) { call(r, core.DeleteTopic, h.Topic, noReply) }

func deleteRoute(r *request, h *wire.TopicHeader) { call(r, core.DeleteRoute, h.Topic, noReply) }

func setMaxAge(r *request, h *wire.MaxAgeHeader) {
	call(r, core.SetMaxAge, core.MaxAgeRequest(*h), noReply)
}
