package leader

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// overviewPage is how many topics or groups one reply describes.
const overviewPage = 500

// query replies with the JSON of what ask returns. Like lists of pending
// messages, an operator's questions pass a barrier and then take turns.
func query[T any](c *call, ask func() (T, error)) error {
	return c.afterBarrier(func() error {
		if !acquire(c.client.ctx, c.listings) {
			return raftnode.ErrNotLeader
		}
		defer func() { <-c.listings }()
		answer, err := ask()
		if err != nil {
			return err
		}
		return c.succeed(nil, remoting.EncodeBody(answer))
	})
}

// isGone reports whether err only says that a topic, queue, group or record is
// not there, as happens to one that is removed while a report is put together.
func isGone(err error) bool {
	return errors.Is(err, command.ErrNoTopic) || errors.Is(err, command.ErrNoQueue) || errors.Is(err, command.ErrNotFound)
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}

// overview answers with one report in detail, or with a page of brief ones.
func overview[T any](c *call, sortedNames func() ([]string, error), report func(name string, detailed bool) (T, error)) error {
	var h remoting.OverviewHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if h.Name != "" {
		return query(c, func() (T, error) { return report(h.Name, true) })
	}
	return query(c, func() ([]T, error) {
		names, err := sortedNames()
		if err != nil {
			return nil, err
		}
		return summaries(slices.DeleteFunc(names, func(name string) bool { return name <= h.After }), overviewPage, report)
	})
}

// summaries returns brief reports on the first of the names that still exist.
func summaries[T any](names []string, limit int, report func(name string, detailed bool) (T, error)) ([]T, error) {
	reports := []T{}
	for i := 0; i < len(names) && len(reports) < limit; i++ {
		if one, err := report(names[i], false); err == nil {
			reports = append(reports, one)
		} else if !isGone(err) {
			return nil, err
		}
	}
	return reports, nil
}

func (c *call) reportTopics() error {
	return overview(c, func() ([]string, error) { return c.messageTopics(), nil }, c.reportTopic)
}

// messageTopics leaves out the broker's own topics, but for one that has messages
// to read. Those that are parked count as pending in the topic that they go to.
func (l *Leader) messageTopics() []string {
	return slices.DeleteFunc(l.state.View().TopicNames(), func(name string) bool {
		if command.NewTopic(name, 1).Check() == nil {
			return false
		}
		bounds, err := l.state.View().Bounds(command.QueueID{Topic: name})
		return name == transport.ScheduleTopic || err != nil || bounds.Max == 0
	})
}

func (l *Leader) reportTopic(name string, detailed bool) (transport.TopicReport, error) {
	t, exists := l.state.View().Topic(name)
	if !exists {
		return transport.TopicReport{}, fmt.Errorf("%w: %.130q", command.ErrNoTopic, name)
	}
	report := transport.TopicReport{
		Name: name, QueueCount: int(max(t.ReadQueues, t.WriteQueues)),
		Readable: t.Perm&transport.PermRead != 0, Writable: t.Perm&transport.PermWrite != 0,
		Messages: l.state.View().Messages(name), MaxAgeMillis: l.state.View().MaxAge(name).Milliseconds(),
	}
	for id := range report.QueueCount {
		queue := command.QueueID{Topic: name, ID: int32(id)}
		bounds, err := l.state.View().Bounds(queue)
		if err == nil && detailed {
			q := transport.QueueReport{ID: id, Min: bounds.Min, Max: bounds.Max}
			q.LastStored, err = l.timeAt(queue, bounds.Max-1)
			report.Queues = append(report.Queues, q)
		}
		if err != nil {
			return report, err
		}
		report.Total += bounds.Max
	}
	first, _, pendingErr := l.state.View().ListPending(fsm.PendingQuery{Topic: name}, 1)
	if len(first) > 0 {
		report.NextDue = first[0].Due
	}
	groups, err := l.state.View().TopicGroups(name)
	report.Groups = append([]string{}, groups...)
	return report, cmp.Or(pendingErr, err)
}

// timeAt returns when a message entered a queue, or zero if it is not there.
func (l *Leader) timeAt(queue command.QueueID, offset int64) (time.Time, error) {
	r, found, err := l.messageAt(queue, offset)
	if !found {
		return time.Time{}, unlessGone(err)
	}
	return time.UnixMilli(r.StoreMillis), nil
}

func (c *call) reportGroups() error { return overview(c, c.groupNames, c.reportGroup) }

// GroupReports describes every group, without its queues. It passes no barrier.
func (l *Leader) GroupReports() ([]transport.GroupReport, error) {
	names, err := l.groupNames()
	if err != nil {
		return nil, err
	}
	return summaries(names, len(names), l.reportGroup)
}

func (l *Leader) groupNames() (names []string, err error) {
	groups, err := l.state.View().AllGroups()
	for _, g := range groups {
		names = append(names, g.Name)
	}
	return names, err
}

func (l *Leader) reportGroup(name string, detailed bool) (transport.GroupReport, error) {
	g, err := l.state.View().Group(name)
	if err != nil {
		return transport.GroupReport{}, err
	}
	report := transport.GroupReport{Name: name, On: g.Off == "", Reason: g.Off, Members: []transport.MemberReport{}, Topics: []transport.TopicLag{}}
	for _, m := range l.state.View().Members(name) {
		report.Broadcast = m.Model == transport.ModelBroadcasting
		report.Members = append(report.Members, transport.MemberReport{ClientID: m.ClientID, Address: l.members.describe(Membership{name, m.ClientID}).Address})
	}
	topics, err := l.state.View().GroupTopics(name)
	if err != nil {
		return report, err
	}
	for _, topic := range topics {
		lag, err := l.reportLag(name, topic)
		if unlessGone(err) != nil {
			return report, err
		} else if err != nil || isRetryTopic(topic) && !slices.ContainsFunc(lag.Queues, wasUsed) {
			continue
		}
		if !detailed {
			lag.Queues = nil
		}
		report.Topics, report.Lag = append(report.Topics, lag), addLag(report.Lag, lag.Lag)
	}
	report.DeadLetters = l.state.View().Messages(transport.DeadLetterPrefix + name)
	report.Dropped, err = l.state.View().Dropped(name)
	return report, err
}

func wasUsed(q transport.QueueLag) bool { return q.Max > 0 }

func (l *Leader) reportLag(group, topic string) (transport.TopicLag, error) {
	report := transport.TopicLag{Topic: topic}
	last, err := l.state.View().LastSubscriber(group, topic)
	if err == nil && last.Subscriptions[0].Filter != "*" {
		report.Filter = last.Subscriptions[0].Filter
	} else if unlessGone(err) != nil {
		return report, err
	}
	lags, err := l.state.View().Lags(group, topic)
	for _, lag := range lags {
		oldest, err := l.timeAt(lag.Queue, lag.Next)
		if err != nil {
			return report, err
		}
		queue := transport.QueueLag{ID: int(lag.Queue.ID), Offset: lag.Next, Max: lag.Max}
		if lag.Messages() > 0 {
			queue.Lag = transport.Lag{Behind: lag.Messages(), Oldest: oldest}
		}
		report.Queues, report.Lag = append(report.Queues, queue), addLag(report.Lag, queue.Lag)
	}
	return report, err
}

func addLag(sum, more transport.Lag) transport.Lag {
	if sum.Oldest.IsZero() || !more.Oldest.IsZero() && more.Oldest.Before(sum.Oldest) {
		sum.Oldest = more.Oldest
	}
	sum.Behind += more.Behind
	return sum
}
