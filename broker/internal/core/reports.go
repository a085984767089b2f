package core

import (
	"cmp"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// summariesPerPage is how many topics or groups one reply describes.
const summariesPerPage = 500

// These describe the topic or the group of a name, with its queues.
var (
	ReportTopic = declare(Spec{Name: "report topic", Class: Repeatable}, (*auth.User).MaySeeTopic,
		asReport(func(c *call, name string) (transport.TopicReport, error) { return c.reportTopicInScope(name, true) }))
	ReportGroup = declare(Spec{Name: "report group", Class: Repeatable}, (*auth.User).MaySeeGroup,
		asReport(func(c *call, name string) (transport.GroupReport, error) { return c.reportGroupInScope(name, true) }))
)

// These describe a page of the topics or the groups that come after a name, without
// their queues. They list what the caller may see. An empty page is the last.
var (
	ReportTopics = declare(Spec{Name: "report topics", Class: Repeatable}, anyUser, asReport((*call).reportTopics))
	ReportGroups = declare(Spec{Name: "report groups", Class: Repeatable}, anyUser, asReport((*call).reportGroups))
)

func (c *call) reportTopics(after string) ([]transport.TopicReport, error) {
	return summaries(c.scope().topics(namesAfter(c.messageTopics(), after)), summariesPerPage, c.reportTopicInScope)
}

func (c *call) reportGroups(after string) ([]transport.GroupReport, error) {
	names, err := c.groupNames()
	if err != nil {
		return nil, err
	}
	return summaries(c.scope().groups(namesAfter(names, after)), summariesPerPage, c.reportGroupInScope)
}

func (c *call) reportTopicInScope(name string, detailed bool) (transport.TopicReport, error) {
	report, err := c.reportTopic(name, detailed)
	report.Groups = c.scope().groups(report.Groups)
	return report, err
}

// reportGroupInScope leaves the group's lag whole, or a group that is behind could seem not to be.
func (c *call) reportGroupInScope(name string, detailed bool) (transport.GroupReport, error) {
	report, err := c.reportGroup(name, detailed)
	report.Topics = keep(report.Topics, func(t transport.TopicLag) bool { return c.scope().hasTopic(t.Topic) })
	return report, err
}

func namesAfter(names []string, last string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name <= last })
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

// messageTopics leaves out the broker's own topics, but for one that has messages
// to read. Those that are parked count as pending in the topic that they go to.
func (l *leader) messageTopics() []string {
	return slices.DeleteFunc(l.state.View().TopicNames(), func(name string) bool {
		if command.NewTopic(name, 1).Check() == nil {
			return false
		}
		bounds, err := l.state.View().Bounds(command.QueueID{Topic: name})
		return name == transport.ScheduleTopic || err != nil || bounds.Max == 0
	})
}

func (l *leader) reportTopic(name string, detailed bool) (transport.TopicReport, error) {
	t, exists := l.state.View().Topic(name)
	if !exists {
		return transport.TopicReport{}, errNoTopic(name)
	}
	report := transport.TopicReport{
		Name: name, QueueCount: int(max(t.ReadQueues, t.WriteQueues)),
		Readable: t.Perm&transport.PermRead != 0, Writable: t.Perm&transport.PermWrite != 0,
		Messages: l.state.View().Messages(name), Pending: l.state.View().Pending(name), MaxAgeMillis: l.state.View().MaxAge(name).Milliseconds(),
	}
	pace := l.state.View().Pace(name)
	report.Paused, report.ReleaseRate = pace.Paused, pace.PerSecond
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
	var dueErr, unreadErr error
	report.NextDue, dueErr = l.state.View().NextDue(name)
	if detailed {
		report.Unread, unreadErr = l.state.View().UnreadByAny(name)
	}
	groups, err := l.state.View().TopicGroups(name)
	report.Groups = append([]string{}, groups...)
	return report, cmp.Or(dueErr, unreadErr, err)
}

// GroupReports describes every group, without its queues. It passes no barrier.
func (l *leader) GroupReports() ([]transport.GroupReport, error) {
	names, err := l.groupNames()
	if err != nil {
		return nil, err
	}
	return summaries(names, len(names), l.reportGroup)
}

func (l *leader) groupNames() (names []string, err error) {
	groups, err := l.state.View().AllGroups()
	for _, g := range groups {
		names = append(names, g.Name)
	}
	return names, err
}

func (l *leader) reportGroup(name string, detailed bool) (transport.GroupReport, error) {
	g, err := l.state.View().Group(name)
	if err != nil {
		return transport.GroupReport{}, err
	}
	report := transport.GroupReport{
		Name: name, On: g.Off == "", Reason: g.Off, FIFO: g.Policy.FIFO, MaxRetries: int(g.Policy.MaxRetries),
		LimitsPulls: g.Policy.LimitsPulls, Delays: g.Policy.Delays, Webhook: l.reportWebhook(g),
		Members: []transport.MemberReport{}, Topics: []transport.TopicLag{},
	}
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
		report.Redelivered += l.state.View().Redelivered(name, topic)
		if !detailed {
			lag.Queues = nil
		}
		report.Topics, report.Lag = append(report.Topics, lag), addLag(report.Lag, lag.Lag)
	}
	report.DeadLetters, report.Resent = l.state.View().DeadLetters(name)
	report.Dropped, err = l.state.View().Dropped(name)
	return report, err
}

func wasUsed(q transport.QueueLag) bool { return q.Max > 0 }

func (l *leader) reportLag(group, topic string) (transport.TopicLag, error) {
	report := transport.TopicLag{Topic: topic, Leased: l.state.View().Receives(group, topic)}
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
			queue.Lag = transport.Lag{Behind: lag.Messages(), Oldest: oldest, InFlight: lag.Open}
		}
		report.Queues, report.Lag = append(report.Queues, queue), addLag(report.Lag, queue.Lag)
	}
	return report, err
}

func addLag(sum, more transport.Lag) transport.Lag {
	if sum.Oldest.IsZero() || !more.Oldest.IsZero() && more.Oldest.Before(sum.Oldest) {
		sum.Oldest = more.Oldest
	}
	sum.Behind, sum.InFlight = sum.Behind+more.Behind, sum.InFlight+more.InFlight
	return sum
}
