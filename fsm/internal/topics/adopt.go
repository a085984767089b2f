package topics

import (
	"errors"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Shared returns all topics but the broker's own, in no order.
func Shared(s *store.ReadState) ([]command.SharedTopic, error) {
	reads, off := map[string][]string{}, map[string]string{}
	readsErr := groups.ScanSubscribers(s, store.NewKey(store.SpaceSubscription), func(group, topic string) {
		reads[group] = append(reads[group], topic)
	})
	offErr := store.Scan(s.Index, store.Prefixed(store.NewKey(store.SpaceGroupOff)), func(k store.Key, value []byte) (bool, error) {
		var reason string
		err := codec.Decode(value, codec.TextValue(&reason))
		off[store.TextAt(k, 1)] = reason
		return true, err
	})
	policies, policiesErr := groups.Policies(s.Index)
	pops, popsErr := groups.PopTopics(s.Index)
	webhooks, webhooksErr := groups.Webhooks(s.Index)
	all := make([]command.SharedTopic, 0, s.Topics.Len())
	for _, t := range s.Topics.All() {
		if t.ID <= store.LastSystemTopicID || t.Deleting {
			continue
		}
		shared := command.SharedTopic{Topic: t.Topic, MaxAge: t.Options.MaxAge}
		shared.Paused, shared.ReleaseRate = t.Options.Pace.Paused, t.Options.Pace.PerSecond
		if group, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix); isRetry {
			shared.Reads, shared.Off, shared.Policy, shared.Pops = reads[group], off[group], policies[group], pops[group]
			shared.Webhook = webhooks[group]
		}
		all = append(all, shared)
	}
	return all, errors.Join(readsErr, offErr, policiesErr, popsErr, webhooksErr)
}

// Adopt applies a [command.Adopt].
func Adopt(b *messages.Batch, a *command.Adopt) (result command.Result) {
	for _, t := range a.Topics {
		if b.Topics.Get(t.Name) != nil || meta.CheckPutTopic(b.Batch, t.Topic) != nil || slices.Contains(b.BrokerState.DeletedTopics, t.Name) {
			continue
		}
		meta.PutTopic(b.Batch, t.Topic)
		result.Count++
		if group, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix); isRetry && groups.CheckName(group) == nil {
			groups.Adopt(b.Batch, group, t)
		}
	}
	return result
}
