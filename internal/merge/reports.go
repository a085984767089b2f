package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// Topic merges the reports on one topic.
func Topic(answers []Answer[transport.TopicReport]) transport.TopicReport {
	return fold(answers, labelTopic, addTopics)
}

// Topics merges lists of topics, in order of name.
func Topics(answers []Answer[[]transport.TopicReport]) []transport.TopicReport {
	return fold(answers, nil, func(a, b []transport.TopicReport) []transport.TopicReport {
		return union(a, b, func(r transport.TopicReport) string { return r.Name }, addTopics)
	})
}

func labelTopic(t *transport.TopicReport, broker string) {
	for i := range t.Queues {
		t.Queues[i].Broker = broker
	}
}

func addTopics(sum, more transport.TopicReport) transport.TopicReport {
	sum.QueueCount, sum.Queues = sum.QueueCount+more.QueueCount, append(sum.Queues, more.Queues...)
	sum.Readable, sum.Writable = sum.Readable || more.Readable, sum.Writable || more.Writable
	sum.Messages, sum.Total = sum.Messages+more.Messages, sum.Total+more.Total
	sum.Pending, sum.Unread = sum.Pending+more.Pending, sum.Unread+more.Unread
	sum.NextDue, sum.MaxAgeMillis = earlier(sum.NextDue, more.NextDue), cmp.Or(sum.MaxAgeMillis, more.MaxAgeMillis)
	sum.Paused, sum.ReleaseRate = sum.Paused || more.Paused, cmp.Or(sum.ReleaseRate, more.ReleaseRate)
	sum.Groups = union(sum.Groups, more.Groups, strings.Clone, keepFirst)
	return sum
}

// Group merges the reports on one consumer group.
func Group(answers []Answer[transport.GroupReport]) transport.GroupReport {
	return fold(answers, labelGroup, addGroups)
}

// Groups merges lists of consumer groups, in order of name.
func Groups(answers []Answer[[]transport.GroupReport]) []transport.GroupReport {
	return fold(answers, nil, func(a, b []transport.GroupReport) []transport.GroupReport {
		return union(a, b, func(r transport.GroupReport) string { return r.Name }, addGroups)
	})
}

func labelGroup(g *transport.GroupReport, broker string) {
	for _, t := range g.Topics {
		for i := range t.Queues {
			t.Queues[i].Broker = broker
		}
	}
}

func addGroups(sum, more transport.GroupReport) transport.GroupReport {
	sum.On, sum.Reason, sum.Broadcast = sum.On && more.On, cmp.Or(sum.Reason, more.Reason), sum.Broadcast || more.Broadcast
	sum.Lag, sum.DeadLetters = addLags(sum.Lag, more.Lag), sum.DeadLetters+more.DeadLetters
	sum.Resent, sum.Dropped, sum.Redelivered = sum.Resent+more.Resent, sum.Dropped+more.Dropped, sum.Redelivered+more.Redelivered
	// Where the policies differ, the sum promises only what holds everywhere.
	sum.FIFO, sum.MaxRetries = sum.FIFO && more.FIFO, min(sum.MaxRetries, more.MaxRetries)
	sum.LimitsPulls = sum.LimitsPulls && more.LimitsPulls
	if !slices.Equal(sum.Delays, more.Delays) {
		sum.Delays = nil
	}
	if sum.Webhook == nil || more.Webhook != nil && more.Webhook.Failure != "" {
		sum.Webhook = more.Webhook
	}
	sum.Members = union(sum.Members, more.Members, func(m transport.MemberReport) string { return m.ClientID },
		func(a, b transport.MemberReport) transport.MemberReport {
			a.Address = cmp.Or(a.Address, b.Address)
			return a
		})
	sum.Topics = union(sum.Topics, more.Topics, func(t transport.TopicLag) string { return t.Topic },
		func(a, b transport.TopicLag) transport.TopicLag {
			a.Filter, a.Lag, a.Queues = cmp.Or(a.Filter, b.Filter), addLags(a.Lag, b.Lag), append(a.Queues, b.Queues...)
			a.Leased = a.Leased || b.Leased
			return a
		})
	return sum
}

func addLags(a, b transport.Lag) transport.Lag {
	return transport.Lag{Behind: a.Behind + b.Behind, Oldest: earlier(a.Oldest, b.Oldest), InFlight: a.InFlight + b.InFlight}
}

// Lives returns the newest lives, the newest first.
func Lives(answers []Answer[[]transport.Life]) []transport.Life {
	return fold(answers, labelLives, addLives)
}

func labelLives(lives *[]transport.Life, broker string) {
	for i := range *lives {
		(*lives)[i].Broker = broker
	}
}

func addLives(a, b []transport.Life) []transport.Life {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y transport.Life) int { return y.Accepted.Compare(x.Accepted) })
	return all[:min(len(all), transport.DefaultLifePage)]
}

// Forecast adds up the counts of each bucket.
func Forecast(answers []Answer[transport.Forecast]) transport.Forecast {
	return fold(answers, nil, addForecasts)
}

// addForecasts lets buckets that begin a few milliseconds apart count as one.
func addForecasts(sum, more transport.Forecast) transport.Forecast {
	add := func(to *transport.Bucket, b transport.Bucket) {
		to.Count, to.Estimated = to.Count+b.Count, to.Estimated || b.Estimated
	}
	add(&sum.Overdue, more.Overdue)
	sum.Overdue.From = earlier(sum.Overdue.From, more.Overdue.From)
	for i := range min(len(sum.Buckets), len(more.Buckets)) {
		add(&sum.Buckets[i], more.Buckets[i])
	}
	return sum
}

// Activity has the sum of the rates, and the worst lateness.
func Activity(answers []Answer[transport.Activity]) transport.Activity {
	return fold(answers, nil, addActivities)
}

// addActivities pairs samples from the newest back, since leaders differ in age.
func addActivities(sum, more transport.Activity) transport.Activity {
	if len(more.Samples) > len(sum.Samples) {
		sum, more = more, sum
	}
	for i, s := range more.Samples {
		to := &sum.Samples[len(sum.Samples)-len(more.Samples)+i]
		to.Accepted, to.Delivered, to.Pulled = to.Accepted+s.Accepted, to.Delivered+s.Delivered, to.Pulled+s.Pulled
		to.Lateness = addLateness(to.Lateness, s.Lateness)
	}
	sum.LastMinute = addLateness(sum.LastMinute, more.LastMinute)
	return sum
}

// addLateness takes the worse of each percentile, which bounds the true one.
func addLateness(a, b transport.Lateness) transport.Lateness {
	return transport.Lateness{
		Count: a.Count + b.Count, P50Millis: max(a.P50Millis, b.P50Millis), P99Millis: max(a.P99Millis, b.P99Millis), MaxMillis: max(a.MaxMillis, b.MaxMillis),
	}
}
