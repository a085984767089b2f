package importer

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Report compares the two sides at the end of a run.
type Report struct {
	DryRun  bool          `json:"dryRun"` // if so, what it counts as copied is the most that would be
	Brokers []string      `json:"brokers"`
	Topics  []TopicReport `json:"topics"`
	Groups  []GroupReport `json:"groups"`

	Omissions []Omission `json:"notCarried"`
	Notes     []string   `json:"notes"`
}

// TopicReport compares a topic.
type TopicReport struct {
	Name    string `json:"name"`
	Queued  Counts `json:"queued"` // in RocketMQ those that some group has yet to consume, and in tminus all
	Pending Counts `json:"pending"`

	// Recalled counts the timers that an earlier run had copied, and this one has cancelled.
	Recalled int64 `json:"recalled"`
}

// Counts are of one kind of a topic's messages.
type Counts struct {
	InRocketMQ int64 `json:"inRocketMQ"`
	Copied     int64 `json:"copied"` // by this run
	Left       int64 `json:"left"`   // that no run has copied
	InTminus   int64 `json:"inTminus"`
}

// GroupReport compares what a group has yet to consume of a topic.
type GroupReport struct {
	Name          string `json:"name"`
	Topic         string `json:"topic"`
	LagInRocketMQ int64  `json:"lagInRocketMQ"`
	LagInTminus   int64  `json:"lagInTminus"`
}

// Omission is something that was not carried.
type Omission struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Total adds up the topics.
func (r *Report) Total() (total TopicReport) {
	for _, t := range r.Topics {
		total.Queued.add(t.Queued)
		total.Pending.add(t.Pending)
		total.Recalled += t.Recalled
	}
	return total
}

func (c *Counts) add(other Counts) {
	c.InRocketMQ += other.InRocketMQ
	c.Copied += other.Copied
	c.Left += other.Left
	c.InTminus += other.InTminus
}

// counter is [Counts] while queues are being copied.
type counter struct {
	inRocketMQ, copied, left atomic.Int64
}

func (c *counter) counts() Counts {
	return Counts{InRocketMQ: c.inRocketMQ.Load(), Copied: c.copied.Load(), Left: c.left.Load()}
}

// reporter gathers a report.
type reporter struct {
	mu     sync.Mutex // guards the report's omissions and notes
	report Report
}

func newReporter(dryRun bool) *reporter {
	return &reporter{report: Report{DryRun: dryRun, Topics: []TopicReport{}, Groups: []GroupReport{}, Omissions: []Omission{}, Notes: []string{}}}
}

func (r *reporter) omit(what, whyFormat string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Omissions = append(r.report.Omissions, Omission{what, fmt.Sprintf(whyFormat, args...)})
}

func (r *reporter) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Notes = append(r.report.Notes, fmt.Sprintf(format, args...))
}

// finish removes what several brokers have said alike.
func (r *reporter) finish() *Report {
	slices.SortFunc(r.report.Omissions, func(a, b Omission) int { return cmp.Or(cmp.Compare(a.What, b.What), cmp.Compare(a.Why, b.Why)) })
	r.report.Omissions, r.report.Notes = slices.Compact(r.report.Omissions), sortedSet(r.report.Notes)
	return &r.report
}
