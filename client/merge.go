package client

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/transport"
)

// This file adds the reports of a cluster's Raft groups up to one.

// fold adds up the answers. If there are several, label first marks each with
// where it is from.
func fold[T any](results []brokerResult[T], label func(*T, string), add func(sum, more T) T) (sum T) {
	for i, result := range results {
		if label != nil && len(results) > 1 {
			label(&result.answer, result.broker)
		}
		if i > 0 {
			result.answer = add(sum, result.answer)
		}
		sum = result.answer
	}
	return sum
}

// union joins two lists in order of name, and adds up the items that share one.
func union[T any](a, b []T, name func(T) string, add func(sum, more T) T) []T {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y T) int { return strings.Compare(name(x), name(y)) })
	merged := make([]T, 0, len(all))
	for _, item := range all {
		if last := len(merged) - 1; last >= 0 && name(merged[last]) == name(item) {
			merged[last] = add(merged[last], item)
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

func keepFirst[T any](first, _ T) T { return first }

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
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
	sum.NextDue, sum.MaxAgeMillis = earlier(sum.NextDue, more.NextDue), cmp.Or(sum.MaxAgeMillis, more.MaxAgeMillis)
	sum.Groups = union(sum.Groups, more.Groups, strings.Clone, keepFirst)
	return sum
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
	sum.Dropped += more.Dropped
	sum.Members = union(sum.Members, more.Members, func(m transport.MemberReport) string { return m.ClientID },
		func(a, b transport.MemberReport) transport.MemberReport {
			a.Address = cmp.Or(a.Address, b.Address)
			return a
		})
	sum.Topics = union(sum.Topics, more.Topics, func(t transport.TopicLag) string { return t.Topic },
		func(a, b transport.TopicLag) transport.TopicLag {
			a.Filter, a.Lag, a.Queues = cmp.Or(a.Filter, b.Filter), addLags(a.Lag, b.Lag), append(a.Queues, b.Queues...)
			return a
		})
	return sum
}

func addLags(a, b transport.Lag) transport.Lag {
	return transport.Lag{Behind: a.Behind + b.Behind, Oldest: earlier(a.Oldest, b.Oldest)}
}

// maxLives is how many lives a Raft group reports, and so the cluster too.
const maxLives = 64

func labelLives(lives *[]transport.Life, broker string) {
	for i := range *lives {
		(*lives)[i].Broker = broker
	}
}

func addLives(a, b []transport.Life) []transport.Life {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y transport.Life) int { return y.Accepted.Compare(x.Accepted) })
	return all[:min(len(all), maxLives)]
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

func addStatus(sum, more *transport.Status) {
	sum.Ready = sum.Ready || more.Ready
	sum.Version, sum.ReleasesHeld = min(sum.Version, more.Version), sum.ReleasesHeld || more.ReleasesHeld
	sum.Unread = append(sum.Unread, more.Unread...)
	slices.SortStableFunc(sum.Unread, func(a, b transport.Unread) int { return cmp.Compare(b.Bytes, a.Bytes) })
	sum.SweptBytes += more.SweptBytes
	sum.CommitLogBytes, sum.TrimmedBytes = sum.CommitLogBytes+more.CommitLogBytes, sum.TrimmedBytes+more.TrimmedBytes
	sum.Nodes = append(sum.Nodes, more.Nodes...)
	slices.SortStableFunc(sum.Nodes, func(a, b transport.NodeStatus) int { return strings.Compare(a.Broker, b.Broker) })
	sum.Timers = addBacklogs(sum.Timers, more.Timers)
	for _, level := range more.Levels {
		if i, found := slices.BinarySearchFunc(sum.Levels, level.Level, func(l transport.LevelStatus, n int) int { return l.Level - n }); found {
			sum.Levels[i].Backlog = addBacklogs(sum.Levels[i].Backlog, level.Backlog)
		} else {
			sum.Levels = slices.Insert(sum.Levels, i, level)
		}
	}
	for _, warning := range more.Warnings {
		if !slices.Contains(sum.Warnings, warning) {
			sum.Warnings = append(sum.Warnings, more.BrokerName+": "+warning)
		}
	}
}

func addBacklogs(a, b transport.Backlog) transport.Backlog {
	return transport.Backlog{
		Pending: a.Pending + b.Pending, Delivered: a.Delivered + b.Delivered, Cancelled: a.Cancelled + b.Cancelled, NextDue: earlier(a.NextDue, b.NextDue),
	}
}
