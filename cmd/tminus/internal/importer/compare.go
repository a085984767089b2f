package importer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/duration"
)

// summarize puts RocketMQ's side, and what the run did, in the report.
func (r *run) summarize() {
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		r.summarizeTopic(r.topics[name])
		r.summarizeGroups(r.topics[name])
	}
	slices.SortStableFunc(r.report.Groups, func(a, b GroupReport) int { return strings.Compare(a.Name, b.Name) })
}

func (r *run) summarizeTopic(t *topic) {
	row := TopicReport{Name: t.name, Queued: t.queued.counts(), Pending: t.pending.counts(), Recalled: t.recalled.Load()}
	if t.owner == "" || row != (TopicReport{Name: t.name}) { // every group has a topic for retries, used or not
		r.report.Topics = append(r.report.Topics, row)
	}
	switch consumers := strings.Join(t.consumers, ", "); {
	case consumers == "":
	case t.owner == "":
		r.omit("the pending messages of "+t.name,
			"%s still consumes it in RocketMQ, and would get them twice; stop those consumers, and repeat the import", consumers)
	case row.Queued.Left+row.Pending.Left > 0:
		r.omit("the retries of "+t.owner, "it still has consumers in RocketMQ; stop them, and repeat the import")
	}
	if count := t.tooLate.Load(); count > 0 {
		r.omit("recalls in "+t.name, "%d were made in RocketMQ for timers that tminus had delivered before this import", count)
	}
}

func (r *run) summarizeGroups(t *topic) {
	for _, group := range t.groups {
		row := GroupReport{Name: group, Topic: t.name}
		for _, q := range t.queues {
			row.LagInRocketMQ += q.Until - q.offsetOf(group)
		}
		if t.owner == "" || row.LagInRocketMQ > 0 {
			r.report.Groups = append(r.report.Groups, row)
		}
	}
}

// readBack adds tminus's side, by the calls that an operator would use.
func (r *run) readBack(ctx context.Context) error {
	if err := r.readTopicsBack(ctx); err != nil {
		return err
	}
	groups, err := r.Target.Groups(ctx)
	if err != nil {
		return err
	}
	lags := map[[2]string]int64{}
	for _, g := range groups {
		for _, t := range g.Topics {
			lags[[2]string{g.Name, t.Topic}] = t.Behind
		}
	}
	for i, row := range r.report.Groups {
		r.report.Groups[i].LagInTminus = lags[[2]string{row.Name, row.Topic}]
	}
	return r.compareLevels(ctx)
}

func (r *run) readTopicsBack(ctx context.Context) error {
	topics, err := r.Target.Topics(ctx)
	if err != nil {
		return err
	}
	for _, t := range topics {
		i, reported := slices.BinarySearchFunc(r.report.Topics, t.Name, func(row TopicReport, name string) int { return strings.Compare(row.Name, name) })
		if !reported {
			continue
		}
		row := &r.report.Topics[i]
		row.Queued.InTminus = t.Messages
		if row.Pending.InTminus, err = r.Target.CountPending(ctx, t.Name, client.PendingQuery{}); err != nil {
			return err
		}
	}
	return nil
}

// compareLevels warns of a table under which producers that move would get other delays.
func (r *run) compareLevels(ctx context.Context) error {
	const name = "messageDelayLevel"
	settings, err := r.Target.Config(ctx)
	for _, ours := range settings {
		for _, b := range r.brokers {
			if ours.Name == name && !slices.EqualFunc(strings.Fields(ours.Value), strings.Fields(b.Settings[name]), sameDelay) {
				r.note("%s is %q in RocketMQ and %q in tminus. Imported messages keep their due times, but new ones go by tminus's.",
					name, b.Settings[name], ours.Value)
			}
		}
	}
	return err
}

func sameDelay(a, b string) bool {
	first, _ := duration.Parse(a) // a broker has accepted each
	second, _ := duration.Parse(b)
	return first == second
}
