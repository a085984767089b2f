package access

import (
	"cmp"
	"errors"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
)

// attempt is a request whose signature is good.
type attempt struct {
	*User
	request *transport.Frame
	state   *fsm.State
}

// rule returns nil if a request is within its user's rights. It must decode the
// request as the handler does, so that both see the same names.
type rule func(attempt) error

var rules = map[transport.Code]rule{
	// What any client needs in order to find the leader and to learn the levels.
	transport.RequestClusterInfo: anyUser,
	transport.RequestStatus:      anyUser,
	transport.RequestGetConfig:   anyUser,
	transport.RequestSettings:    anyUser,
	// These read and change nothing.
	transport.RequestCheckFilter:    anyUser,
	transport.RequestUploadFilter:   anyUser,
	transport.RequestDeleteKeyValue: anyUser,

	transport.RequestSend:           byHeader(send),
	transport.RequestSendCompact:    byHeader(send),
	transport.RequestSendBatch:      byHeader(send),
	transport.RequestEndTransaction: byHeader(endTransaction),
	transport.RequestCancel:         byHeader(amend),
	transport.RequestMove:           byHeader(amend),
	transport.RequestRecall:         byHeader(func(a attempt, h *transport.RecallHeader) error { return a.MaySend(h.Topic) }),

	transport.RequestPull:         byHeader(pull),
	transport.RequestLitePull:     byHeader(pull),
	transport.RequestQueryOffset:  byHeader(func(a attempt, h *transport.QueryOffsetHeader) error { return a.mayConsume(h.Group, h.Topic) }),
	transport.RequestCommitOffset: byHeader(func(a attempt, h *transport.CommitOffsetHeader) error { return a.mayConsume(h.Group, h.Topic) }),
	transport.RequestSendBack:     byHeader(sendBack),
	transport.RequestHeartbeat:    byBody(heartbeat),
	transport.RequestUnregister:   byHeader(unregister),
	transport.RequestLockQueues:   byBody(lock),
	transport.RequestUnlockQueues: byBody(lock),
	transport.RequestViewMessage:  byHeader(viewMessage),
	transport.RequestQueryByKey:   byHeader(func(a attempt, h *transport.QueryByKeyHeader) error { return a.mayRead(h.Topic) }),

	transport.RequestMinOffset:    byHeader(seeQueue),
	transport.RequestMaxOffset:    byHeader(seeQueue),
	transport.RequestEarliestTime: byHeader(seeQueue),
	transport.RequestSearchOffset: byHeader(func(a attempt, h *transport.SearchOffsetHeader) error { return a.maySeeTopic(h.Topic) }),
	transport.RequestTopicConfig:  byHeader(seeTopic),
	transport.RequestTopicStats:   byHeader(seeTopic),
	transport.RequestTopicGroups:  byHeader(seeTopic),
	transport.RequestListPending:  byHeader(seePending),
	transport.RequestCountPending: byHeader(seePending),
	transport.RequestTopics:       byHeader(func(a attempt, h *transport.OverviewHeader) error { return a.maySeeTopic(h.Name) }),
	transport.RequestLife:         byHeader(func(a attempt, h *transport.LifeHeader) error { return a.maySeeTopic(h.Topic) }),
	transport.RequestForecast:     byHeader(func(a attempt, h *transport.ForecastHeader) error { return a.maySeeTopic(h.Topic) }),

	transport.RequestConsumerList:        byHeader(seeGroup),
	transport.RequestConsumerConnections: byHeader(seeGroup),
	transport.RequestGroupConfig:         byHeader(func(a attempt, h *transport.GroupConfigHeader) error { return a.maySeeGroup(h.Group) }),
	transport.RequestGroups:              byHeader(func(a attempt, h *transport.OverviewHeader) error { return a.maySeeGroup(h.Name) }),
	transport.RequestDeadLetters:         byHeader(func(a attempt, h *transport.DeadLettersHeader) error { return a.maySeeGroup(h.Group) }),
	transport.RequestConsumeStats:        byHeader(consumeStats),

	transport.RequestUpdateTopic:       byHeader(func(a attempt, h *transport.UpdateTopicHeader) error { return a.mayManageTopic(h.Topic) }),
	transport.RequestDeleteTopic:       byHeader(manageTopic),
	transport.RequestDeleteRoute:       byHeader(manageTopic),
	transport.RequestUpdateGroup:       byBody(func(a attempt, g *transport.GroupConfig) error { return a.mayManageGroup(g.Name) }),
	transport.RequestDeleteGroup:       byHeader(func(a attempt, h *transport.DeleteGroupHeader) error { return a.mayManageGroup(h.Group) }),
	transport.RequestResend:            byHeader(func(a attempt, h *transport.ResendHeader) error { return a.mayManageGroup(h.Group) }),
	transport.RequestDeleteDeadLetters: byHeader(func(a attempt, h *transport.DeleteDeadLettersHeader) error { return a.mayManageGroup(h.Group) }),
	transport.RequestUnsubscribe:       byHeader(func(a attempt, h *transport.UnsubscribeHeader) error { return a.mayManageGroup(h.Group) }),
	transport.RequestSetMaxAge:         byHeader(func(a attempt, h *transport.MaxAgeHeader) error { return a.mayManageTopic(h.Topic) }),
	transport.RequestResetOffset:       byHeader(resetOffset),

	transport.RequestTopicList:    attempt.MayMonitor,
	transport.RequestGroupList:    attempt.MayMonitor,
	transport.RequestRuntimeInfo:  attempt.MayMonitor,
	transport.RequestBrokerReport: attempt.MayMonitor,
	transport.RequestActivity:     attempt.MayMonitor,

	transport.RequestUpdateConfig:  attempt.MayAdminister,
	transport.RequestDrain:         attempt.MayAdminister,
	transport.RequestResume:        attempt.MayAdminister,
	transport.RequestAcceptClocks:  attempt.MayAdminister,
	transport.RequestRemoveNode:    attempt.MayAdminister,
	transport.RequestSetBrokerMode: attempt.MayAdminister,
	transport.RequestPutUser:       attempt.MayAdminister,
	transport.RequestDeleteUser:    attempt.MayAdminister,
	transport.RequestUsers:         attempt.MayAdminister,
	transport.RequestUnlockCluster: attempt.MayAdminister,
	transport.RequestCopyUsers:     attempt.MayAdminister,
}

func anyUser(attempt) error { return nil }

func byHeader[H any, P interface {
	*H
	transport.Header
}](check func(attempt, P) error) rule {
	return func(a attempt) error {
		header := P(new(H))
		if err := a.request.Decode(header); err != nil {
			return err
		}
		return check(a, header)
	}
}

func byBody[B any](check func(attempt, *B) error) rule {
	return func(a attempt) error {
		body := new(B)
		if err := a.request.DecodeBody(body); err != nil {
			return err
		}
		return check(a, body)
	}
}

func amend(a attempt, h *transport.AmendHeader) error        { return a.MaySend(h.Topic) }
func seeQueue(a attempt, h *transport.QueueHeader) error     { return a.maySeeTopic(h.Topic) }
func seeTopic(a attempt, h *transport.TopicHeader) error     { return a.maySeeTopic(h.Topic) }
func seePending(a attempt, h *transport.PendingHeader) error { return a.maySeeTopic(h.Topic) }
func seeGroup(a attempt, h *transport.GroupHeader) error     { return a.maySeeGroup(h.Group) }
func manageTopic(a attempt, h *transport.TopicHeader) error  { return a.mayManageTopic(h.Topic) }

func (a attempt) mayConsume(group, topic string) error {
	return cmp.Or(a.MayJoin(group), a.mayRead(topic))
}

// pull lets whoever may read a topic watch it, which leaves nothing in any group.
func pull(a attempt, h *transport.PullHeader) error {
	if h.Group == transport.WatchGroup && h.Flags&transport.PullCommits == 0 {
		return a.mayRead(h.Topic)
	}
	return a.mayConsume(h.Group, h.Topic)
}

func send(a attempt, h *transport.SendHeader) error {
	// Each message of a batch could name an origin of its own, and no consumer sends one.
	if _, isCopy := ownerOf(h.Topic); isCopy && h.Batch {
		return a.require(a.Admin, "send a batch to the topic", h.Topic)
	}
	_, err := a.RetryOrigin(h)
	return cmp.Or(a.MaySend(h.Topic), err)
}

// heartbeat lets anyone name a producer group. The leader asks about a half
// message only a producer who may send to its topic.
func heartbeat(a attempt, beat *transport.Heartbeat) (err error) {
	for _, consumer := range beat.Consumers {
		err = cmp.Or(err, a.MayJoin(consumer.Group))
		for _, s := range consumer.Subscriptions {
			err = cmp.Or(err, a.mayRead(s.Topic))
		}
	}
	return err
}

func unregister(a attempt, h *transport.UnregisterHeader) error {
	if h.Group == "" {
		return nil
	}
	return a.MayJoin(h.Group)
}

func lock(a attempt, locks *transport.QueueLocks) error {
	err := a.MayJoin(locks.Group)
	for _, q := range locks.Queues {
		err = cmp.Or(err, a.mayRead(q.Topic))
	}
	return err
}

func consumeStats(a attempt, h *transport.ConsumeStatsHeader) error {
	if h.Topic == "" {
		return a.maySeeGroup(h.Group)
	}
	return cmp.Or(a.maySeeGroup(h.Group), a.maySeeTopic(h.Topic))
}

func resetOffset(a attempt, h *transport.ResetOffsetHeader) error {
	return cmp.Or(a.mayManageGroup(h.Group), a.mayRead(h.Topic))
}

// The next three name a message by its position in the commit log, which anyone
// can guess. So they go by the record that is there, whatever the header says.

func viewMessage(a attempt, h *transport.ViewMessageHeader) error {
	if h.Topic != "" {
		if err := a.mayRead(h.Topic); err != nil {
			return err
		}
	}
	return a.checkRecord(h.Position, a.mayRead)
}

func sendBack(a attempt, h *transport.SendBackHeader) error {
	if err := a.MayJoin(h.Group); err != nil {
		return err
	}
	return a.checkRecord(h.Position, a.mayRead)
}

func endTransaction(a attempt, h *transport.EndTransactionHeader) error {
	return a.checkRecord(h.Position, a.MaySend)
}

// checkRecord gives one answer for a record that is another's and one that is not
// there. The latter must not pass, since it may be there by the time of the handler.
func (a attempt) checkRecord(position int64, may func(topic string) error) error {
	if a.Admin {
		return nil
	}
	topic, err := a.topicAt(position)
	if errors.Is(err, fsm.ErrNotFound) || err == nil && may(topic) != nil {
		// This is the code that clients expect for a position with no record.
		return transport.Errorf(transport.ReplySystemError,
			"no message that the user %q has this right to starts at position %d of the commit log", a.Name, position)
	}
	return err
}

// topicAt returns the topic that a record is in or, if it is parked, is bound for.
func (a attempt) topicAt(position int64) (string, error) {
	raw, err := a.state.RecordAt(position)
	if err != nil {
		return "", err
	}
	r, _, err := transport.DecodeRecord(raw)
	if r.Topic == transport.ScheduleTopic || r.Topic == transport.TimerTopic {
		return cmp.Or(r.Properties.Get(transport.PropertyRealTopic), r.Topic), err
	}
	return r.Topic, err
}
