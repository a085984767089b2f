package importer

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
)

// broker is one of RocketMQ's, as a run found it.
type broker struct {
	*source.Broker
	*source.Catalog
	progress source.Progress

	queues map[string][]*queue // by their topics' names in RocketMQ
	parked []*parkedLog
}

func (r *run) surveyBrokers(ctx context.Context) error {
	masters, err := r.Source.Brokers(ctx)
	if err != nil {
		return err
	}
	for _, master := range masters {
		r.brokers = append(r.brokers, &broker{Broker: master, queues: map[string][]*queue{}})
		r.report.Brokers = append(r.report.Brokers, master.Name)
	}
	if err := each(ctx, r.brokers, r.survey); err != nil {
		return err
	}
	r.gatherTopics()
	return nil
}

// survey reads a broker in the order that the package's comment explains.
func (r *run) survey(ctx context.Context, b *broker) (err error) {
	if b.Catalog, err = b.Broker.Catalog(ctx); err != nil {
		return err
	}
	if b.progress, err = b.Progress(ctx, b.Catalog, r.mayHaveStopped(b)); err != nil {
		return err
	}
	for name, config := range b.Topics {
		if r.excludes(name) {
			continue
		}
		if err := r.tolerate(ctx, "the topic "+name, r.surveyTopic(ctx, b, name, config)); err != nil {
			return err
		}
	}
	if err := r.surveyParked(ctx, b); err != nil {
		return err
	}
	return r.surveyTransactions(ctx, b)
}

func (r *run) excludes(topic string) bool {
	return slices.ContainsFunc(r.Exclude, func(pattern string) bool {
		matched, _ := path.Match(pattern, topic)
		return matched
	})
}

func (r *run) surveyTopic(ctx context.Context, b *broker, name string, config source.Topic) error {
	switch {
	case config.Static:
		return errors.New("it is a static topic, whose queues move between brokers; drain it in RocketMQ")
	case config.Attributes["queue.type"] == "BatchCQ":
		return errors.New("its queues hold whole batches (queue.type=BatchCQ); drain it in RocketMQ")
	case config.Attributes["cleanup.policy"] == "COMPACTION":
		r.note("The topic %s is compacted in RocketMQ, and will not be in tminus.", name)
	case slices.Contains([]string{"LITE", "PRIORITY"}, config.Attributes["message.type"]):
		r.note("The topic %s is of the type %s in RocketMQ, and a plain one in tminus.", name, config.Attributes["message.type"])
	}
	stretches, err := b.Stretches(ctx, name)
	if err != nil {
		return err
	}
	route, routed := routeOf(b.Catalog, name)
	if !routed {
		if slices.ContainsFunc(stretches, func(s source.Stretch) bool { return s.Len() > 0 }) {
			r.note("The retries in %s were left out, because their group has been deleted.", name)
		}
		return nil
	}
	if err := transport.CheckTopic(route.topic); err != nil {
		return err
	}
	if config.Perm&transport.PermWrite == 0 {
		r.note("The topic %s takes no sends in RocketMQ. A new topic in tminus does.", name)
	}
	offsets := b.OffsetsIn(name)
	for _, s := range stretches {
		q := &queue{broker: b, Stretch: s, route: route, committed: map[string]int64{}}
		for group := range offsets {
			q.committed[group] = offsets[group][s.Queue]
		}
		b.queues[name] = append(b.queues[name], q)
	}
	return nil
}

func (r *run) surveyTransactions(ctx context.Context, b *broker) error {
	unchecked, abandoned, err := b.Transactions(ctx, b.Catalog)
	if unchecked > 0 {
		r.omit("transactions on "+b.Name, "up to %d may be undecided; keep their producers on RocketMQ until its next check, and repeat the import", unchecked)
	}
	if abandoned > 0 {
		r.note("The broker %s has given up on %d transactions, whose messages stay in TRANS_CHECK_MAX_TIME_TOPIC.", b.Name, abandoned)
	}
	return err
}

// gatherTopics joins the brokers' queues into topics.
func (r *run) gatherTopics() {
	for _, b := range r.brokers {
		for _, name := range slices.Sorted(maps.Keys(b.queues)) {
			for _, q := range b.queues[name] {
				if r.topics[q.route.topic] == nil {
					r.topics[q.route.topic] = &topic{name: q.route.topic, owner: q.route.owner}
				}
				q.topic = r.topics[q.route.topic]
				q.topic.queues = append(q.topic.queues, q)
			}
		}
	}
	for _, t := range r.topics {
		t.findGroups(r.brokers)
	}
}
