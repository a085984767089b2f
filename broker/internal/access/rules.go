package access

import (
	"cmp"
	"errors"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// attempt is a request whose signature is good.
type attempt struct {
	*User
	request *remoting.Frame
	state   *fsm.State
}

// rule returns nil if a request is within its user's rights. It must decode the
// request as the handler does, so that both see the same names.
type rule func(attempt) error

var rules = map[transport.Code]rule{
	// What any client needs in order to find the leader and to learn the levels.
	remoting.RequestClusterInfo: anyUser,
	remoting.RequestStatus:      anyUser,
	remoting.RequestGetConfig:   anyUser,
	remoting.RequestSettings:    anyUser,
	// These read and change nothing.
	remoting.RequestCheckFilter:    anyUser,
	remoting.RequestUploadFilter:   anyUser,
	remoting.RequestDeleteKeyValue: anyUser,

	remoting.RequestSend:           byHeader(send),
	remoting.RequestSendCompact:    byHeader(send),
	remoting.RequestSendBatch:      byHeader(send),
	remoting.RequestEndTransaction: byHeader(endTransaction),
	remoting.RequestCancel:         byHeader(amend),
	remoting.RequestMove:           byHeader(amend),
	remoting.RequestRecall:         byHeader(func(a attempt, h *remoting.RecallHeader) error { return a.MaySend(h.Topic) }),

	remoting.RequestPull:         byHeader(pull),
	remoting.RequestLitePull:     byHeader(pull),
	remoting.RequestQueryOffset:  byHeader(func(a attempt, h *remoting.QueryOffsetHeader) error { return a.mayConsume(h.Group, h.Topic) }),
	remoting.RequestCommitOffset: byHeader(func(a attempt, h *remoting.CommitOffsetHeader) error { return a.mayConsume(h.Group, h.Topic) }),
	remoting.RequestSendBack:     byHeader(sendBack),
	remoting.RequestHeartbeat:    byBody(heartbeat),
	remoting.RequestUnregister:   byHeader(unregister),
	remoting.RequestLockQueues:   byBody(lock),
	remoting.RequestUnlockQueues: byBody(lock),
	remoting.RequestViewMessage:  byHeader(viewMessage),
	remoting.RequestQueryByKey:   byHeader(func(a attempt, h *remoting.QueryByKeyHeader) error { return a.mayRead(h.Topic) }),

	remoting.RequestMinOffset:    byHeader(seeQueue),
	remoting.RequestMaxOffset:    byHeader(seeQueue),
	remoting.RequestEarliestTime: byHeader(seeQueue),
	remoting.RequestSearchOffset: byHeader(func(a attempt, h *remoting.SearchOffsetHeader) error { return a.maySeeTopic(h.Topic) }),
	remoting.RequestTopicConfig:  byHeader(seeTopic),
	remoting.RequestTopicStats:   byHeader(seeTopic),
	remoting.RequestTopicGroups:  byHeader(seeTopic),
	remoting.RequestListPending:  byHeader(seePending),
	remoting.RequestCountPending: byHeader(seePending),
	remoting.RequestTopics:       byHeader(func(a attempt, h *remoting.OverviewHeader) error { return a.maySeeTopic(h.Name) }),
	remoting.RequestLife:         byHeader(func(a attempt, h *remoting.LifeHeader) error { return a.maySeeTopic(h.Topic) }),
	remoting.RequestForecast:     byHeader(func(a attempt, h *remoting.ForecastHeader) error { return a.maySeeTopic(h.Topic) }),

	remoting.RequestConsumerList:        byHeader(seeGroup),
	remoting.RequestConsumerConnections: byHeader(seeGroup),
	remoting.RequestGroupConfig:         byHeader(func(a attempt, h *remoting.GroupConfigHeader) error { return a.maySeeGroup(h.Group) }),
	remoting.RequestGroups:              byHeader(func(a attempt, h *remoting.OverviewHeader) error { return a.maySeeGroup(h.Name) }),
	remoting.RequestDeadLetters:         byHeader(func(a attempt, h *remoting.DeadLettersHeader) error { return a.maySeeGroup(h.Group) }),
	remoting.RequestConsumeStats:        byHeader(consumeStats),

	remoting.RequestUpdateTopic:       byHeader(func(a attempt, h *remoting.UpdateTopicHeader) error { return a.mayManageTopic(h.Topic) }),
	remoting.RequestDeleteTopic:       byHeader(manageTopic),
	remoting.RequestDeleteRoute:       byHeader(manageTopic),
	remoting.RequestUpdateGroup:       byBody(func(a attempt, g *remoting.GroupConfig) error { return a.mayManageGroup(g.Name) }),
	remoting.RequestDeleteGroup:       byHeader(func(a attempt, h *remoting.DeleteGroupHeader) error { return a.mayManageGroup(h.Group) }),
	remoting.RequestResend:            byHeader(func(a attempt, h *remoting.ResendHeader) error { return a.mayManageGroup(h.Group) }),
	remoting.RequestDeleteDeadLetters: byHeader(func(a attempt, h *remoting.DeleteDeadLettersHeader) error { return a.mayManageGroup(h.Group) }),
	remoting.RequestUnsubscribe:       byHeader(func(a attempt, h *remoting.UnsubscribeHeader) error { return a.mayManageGroup(h.Group) }),
	remoting.RequestSetMaxAge:         byHeader(func(a attempt, h *remoting.MaxAgeHeader) error { return a.mayManageTopic(h.Topic) }),
	remoting.RequestResetOffset:       byHeader(resetOffset),

	remoting.RequestTopicList:    attempt.MayMonitor,
	remoting.RequestGroupList:    attempt.MayMonitor,
	remoting.RequestRuntimeInfo:  attempt.MayMonitor,
	remoting.RequestBrokerReport: attempt.MayMonitor,
	remoting.RequestActivity:     attempt.MayMonitor,

	remoting.RequestUpdateConfig:  attempt.MayAdminister,
	remoting.RequestDrain:         attempt.MayAdminister,
	remoting.RequestResume:        attempt.MayAdminister,
	remoting.RequestAcceptClocks:  attempt.MayAdminister,
	remoting.RequestRemoveNode:    attempt.MayAdminister,
	remoting.RequestSetBrokerMode: attempt.MayAdminister,
	remoting.RequestPutUser:       attempt.MayAdminister,
	remoting.RequestDeleteUser:    attempt.MayAdminister,
	remoting.RequestUsers:         attempt.MayAdminister,
	remoting.RequestUnlockCluster: attempt.MayAdminister,
	remoting.RequestCopyUsers:     attempt.MayAdminister,
}

func anyUser(attempt) error { return nil }

func byHeader[H any, P interface {
	*H
	remoting.Header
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

func amend(a attempt, h *remoting.AmendHeader) error        { return a.MaySend(h.Topic) }
func seeQueue(a attempt, h *remoting.QueueHeader) error     { return a.maySeeTopic(h.Topic) }
func seeTopic(a attempt, h *remoting.TopicHeader) error     { return a.maySeeTopic(h.Topic) }
func seePending(a attempt, h *remoting.PendingHeader) error { return a.maySeeTopic(h.Topic) }
func seeGroup(a attempt, h *remoting.GroupHeader) error     { return a.maySeeGroup(h.Group) }
func manageTopic(a attempt, h *remoting.TopicHeader) error  { return a.mayManageTopic(h.Topic) }

func (a attempt) mayConsume(group, topic string) error {
	return cmp.Or(a.MayJoin(group), a.mayRead(topic))
}

// pull lets whoever may read a topic watch it, which leaves nothing in any group.
func pull(a attempt, h *remoting.PullHeader) error {
	if h.Group == remoting.WatchGroup && h.Flags&remoting.PullCommits == 0 {
		return a.mayRead(h.Topic)
	}
	return a.mayConsume(h.Group, h.Topic)
}

func send(a attempt, h *remoting.SendHeader) error {
	// Each message of a batch could name an origin of its own, and no consumer sends one.
	if _, isCopy := ownerOf(h.Topic); isCopy && h.Batch {
		return a.require(a.Admin, "send a batch to the topic", h.Topic)
	}
	_, err := a.RetryOrigin(h)
	return cmp.Or(a.MaySend(h.Topic), err)
}

// heartbeat lets anyone name a producer group. The leader asks about a half
// message only a producer who may send to its topic.
func heartbeat(a attempt, beat *remoting.Heartbeat) (err error) {
	for _, consumer := range beat.Consumers {
		err = cmp.Or(err, a.MayJoin(consumer.Group))
		for _, s := range consumer.Subscriptions {
			err = cmp.Or(err, a.mayRead(s.Topic))
		}
	}
	return err
}

func unregister(a attempt, h *remoting.UnregisterHeader) error {
	if h.Group == "" {
		return nil
	}
	return a.MayJoin(h.Group)
}

func lock(a attempt, locks *remoting.QueueLocks) error {
	err := a.MayJoin(locks.Group)
	for _, q := range locks.Queues {
		err = cmp.Or(err, a.mayRead(q.Topic))
	}
	return err
}

func consumeStats(a attempt, h *remoting.ConsumeStatsHeader) error {
	if h.Topic == "" {
		return a.maySeeGroup(h.Group)
	}
	return cmp.Or(a.maySeeGroup(h.Group), a.maySeeTopic(h.Topic))
}

func resetOffset(a attempt, h *remoting.ResetOffsetHeader) error {
	return cmp.Or(a.mayManageGroup(h.Group), a.mayRead(h.Topic))
}

// The next three name a message by its position in the commit log, which anyone
// can guess. So they go by the record that is there, whatever the header says.

func viewMessage(a attempt, h *remoting.ViewMessageHeader) error {
	if h.Topic != "" {
		if err := a.mayRead(h.Topic); err != nil {
			return err
		}
	}
	return a.checkRecord(h.Position, a.mayRead)
}

func sendBack(a attempt, h *remoting.SendBackHeader) error {
	if err := a.MayJoin(h.Group); err != nil {
		return err
	}
	return a.checkRecord(h.Position, a.mayRead)
}

func endTransaction(a attempt, h *remoting.EndTransactionHeader) error {
	return a.checkRecord(h.Position, a.MaySend)
}

// checkRecord gives one answer for a record that is another's and one that is not
// there. The latter must not pass, since it may be there by the time of the handler.
func (a attempt) checkRecord(position int64, may func(topic string) error) error {
	if a.Admin {
		return nil
	}
	topic, err := a.topicAt(position)
	if errors.Is(err, command.ErrNotFound) || err == nil && may(topic) != nil {
		// This is the code that clients expect for a position with no record.
		return transport.Errorf(transport.ReplySystemError,
			"no message that the user %q has this right to starts at position %d of the commit log", a.Name, position)
	}
	return err
}

// topicAt returns the topic that a record is in or, if it is parked, is bound for.
func (a attempt) topicAt(position int64) (string, error) {
	raw, err := a.state.View().RecordAt(position)
	if err != nil {
		return "", err
	}
	r, _, err := record.Decode(raw)
	if r.Topic == transport.ScheduleTopic || r.Topic == transport.TimerTopic {
		return cmp.Or(r.Properties.Get(record.PropertyRealTopic), r.Topic), err
	}
	return r.Topic, err
}
