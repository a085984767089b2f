package remoting

import (
	"cmp"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func wireGroup(g core.GroupConfig) wire.GroupConfig {
	return wire.GroupConfig{
		Name: g.Name, Enabled: g.Enabled, Reason: g.Reason,
		FIFO: g.Policy.FIFO, MaxRetries: &g.Policy.MaxRetries, RetryPolicy: wire.RetryPolicyOf(g.Policy.Delays),
	}
}

func asGroupList(r *request, groups []core.GroupConfig) {
	list := wire.GroupList{Groups: make(map[string]wire.GroupConfig, len(groups))}
	for _, g := range groups {
		list.Groups[g.Name] = wireGroup(g)
	}
	asJSON(r, list)
}

func groupConfig(r *request, h *wire.GroupConfigHeader) {
	call(r, core.GetGroup, h.Group, func(r *request, g core.GroupConfig) { asJSON(r, wireGroup(g)) })
}

func updateGroup(r *request) {
	config := wire.DefaultGroupUpdate()
	err := r.frame.DecodeBody(&config)
	if err := cmp.Or(err, checkGroupFields(config)); err != nil {
		r.refuse(err)
		return
	}
	delays, err := config.RetryPolicy.Backoff()
	if err != nil {
		r.refuse(transport.Errorf(transport.ReplyInvalidParameter, "groupRetryPolicy: %v", err))
		return
	}
	group := core.GroupConfig{Name: config.Name, Enabled: config.Enabled, Reason: config.Reason, NoBroadcast: !config.Broadcast}
	if config.MaxRetries != nil { // RocketMQ's tools send every field, and ours only what is to change
		group.Policy = &core.GroupPolicy{FIFO: config.FIFO, MaxRetries: *config.MaxRetries, Delays: delays}
	}
	call(r, core.PutGroup, group, noReply)
}

func changePolicy(r *request, body wire.PolicyRequest) {
	call(r, core.ChangePolicy, core.PolicyRequest(body), noReply)
}

func setWebhook(r *request, h *wire.GroupConfigHeader) {
	call(r, core.SetWebhook, core.WebhookRequest{Group: h.Group, Sealed: r.frame.Body}, noReply)
}

func removeWebhook(r *request, h *wire.GroupConfigHeader) {
	call(r, core.RemoveWebhook, h.Group, noReply)
}

func deleteGroup(r *request, h *wire.DeleteGroupHeader) {
	call(r, core.DeleteGroup, core.DeleteGroupRequest(*h), noReply)
}

func unsubscribe(r *request, h *wire.UnsubscribeHeader) {
	call(r, core.Unsubscribe, core.GroupTopic(*h), noReply)
}

func consumerConnections(r *request, h *wire.GroupHeader) {
	call(r, core.Members, h.Group, func(r *request, members core.MembersReply) {
		reply := wire.ConsumerConnections{
			Connections: wireConnections(members.Connections), Subscriptions: map[string]wire.Subscription{},
			Type: members.Type, Model: members.Model, From: members.From,
		}
		for topic, s := range members.Subscriptions {
			// mqadmin tells "consumed" from "filtered out" by the tags.
			reply.Subscriptions[topic] = wire.Subscription{Topic: topic, FilterKind: s.FilterKind, Filter: s.Filter, Version: s.VersionMillis, Tags: s.Tags}
		}
		asJSON(r, reply)
	})
}

func wireConnections(connections []core.Connection) (all []wire.Connection) {
	for _, c := range connections {
		all = append(all, wire.Connection{ClientID: c.ClientID, Address: c.Address, Library: libraryOf(c)})
	}
	return all
}

func consumeStats(r *request, h *wire.ConsumeStatsHeader) {
	call(r, core.Progress, core.GroupTopic(*h), func(r *request, progress core.ProgressReply) { asJSON(r, r.wireProgress(progress)) })
}

func (r *request) wireProgress(progress core.ProgressReply) wire.ConsumeStats {
	stats := wire.ConsumeStats{Queues: wire.QueueTable[wire.QueueProgress]{}, PerSecond: progress.PerSecond}
	for _, q := range progress.Queues {
		stats.Queues[r.wireQueue(q.Queue)] = wire.QueueProgress{End: q.End, Next: q.Next, Pulled: q.Next, LastMillis: q.LastMillis}
	}
	return stats
}

func resetOffset(r *request, h *wire.ResetOffsetHeader) {
	reset := core.ResetRequest{
		GroupTopic: core.GroupTopic{Group: h.Group, Topic: h.Topic}, Millis: h.Millis, ToEnd: h.Millis == wire.ResetToEnd, Force: h.Force,
		QueueID: unlessNegative(h.QueueID), Offset: unlessNegative(h.Offset),
	}
	if r.mayAskTwice() && reset.QueueID == nil {
		call(r, core.ResetOnce, core.Numbered[core.ResetRequest]{Request: reset, Number: r.frame.Opaque}, asResetOffsets)
	} else {
		call(r, core.Reset, reset, asResetOffsets)
	}
}

func asResetOffsets(r *request, offsets []core.QueueOffset) {
	reply := wire.ResetOffsets{Queues: wire.QueueTable[int64]{}}
	for _, at := range offsets {
		reply.Queues[r.wireQueue(at.Queue)] = at.Offset
	}
	asJSON(r, reply)
}

func unlessNegative[T int32 | int64](n *T) *T {
	if n != nil && *n < 0 {
		return nil
	}
	return n
}

func deadLetters(r *request, h *wire.DeadLettersHeader) {
	call(r, core.ListDeadLetters, core.DeadLettersRequest{Group: h.Group, Paging: core.Paging{Limit: h.Limit, Cursor: h.Cursor}}, asJSON)
}

func resend(r *request, h *wire.ResendHeader) {
	call(r, core.Resend, core.DeadLetterRequest(*h), func(r *request, sent bool) { r.succeed(&wire.ResendReply{Repeat: !sent}, nil) })
}

func deleteDeadLetters(r *request, h *wire.DeleteDeadLettersHeader) {
	call(r, core.DeleteDeadLetters, core.DeleteLettersRequest{
		DeadLetterRequest: core.DeadLetterRequest{Group: h.Group, ID: h.ID}, All: h.All, BeforeMillis: h.BeforeMillis,
	}, func(r *request, deleted core.DeleteLettersReply) {
		r.succeed(new(wire.DeleteDeadLettersReply(deleted)), nil)
	})
}

func libraryOf(c core.Connection) wire.Library {
	return wire.Library{Language: c.Library.Language, Version: c.Library.Version}
}
