package groups

import (
	"cmp"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// PolicyOf returns a group's policy. A group that has none, or does not exist, has the default.
func PolicyOf(index store.Reader, group string) (policy command.Policy, _ error) {
	found, err := store.Get(index, store.GroupKey(store.SpacePolicy, group), policy.Code)
	if !found {
		policy = command.DefaultPolicy()
	}
	return policy, err
}

// Policies returns those that were set, by group.
func Policies(index store.Reader) (map[string]*command.Policy, error) {
	policies := make(map[string]*command.Policy)
	err := store.Scan(index, store.Prefixed(store.NewKey(store.SpacePolicy)), func(k store.Key, value []byte) (bool, error) {
		policy := new(command.Policy)
		policies[store.TextAt(k, 1)] = policy
		return true, codec.Decode(value, policy.Code)
	})
	return policies, err
}

// PutPolicy applies a [command.PutPolicy].
func PutPolicy(b *store.Batch, p *command.PutPolicy) command.Result {
	if err := checkNewGroup(b, p.Group); err != nil {
		return command.Result{Err: err}
	}
	if retries := p.Policy.MaxRetries; retries < 0 || retries > command.MaxRetries {
		return command.Result{Err: fmt.Errorf("%w number of retries %d: give 0 to %d", command.ErrInvalid, retries, command.MaxRetries)}
	}
	Ensure(b, p.Group)
	ensureRetryTopic(b, p.Group)
	b.Put(store.GroupKey(store.SpacePolicy, p.Group), p.Policy.Code)
	b.Wake(store.MetadataSubject)
	return command.Result{}
}

func popModeKey(group, topic string) store.Key {
	return store.GroupKey(store.SpacePopMode, group).Text(topic)
}

// InPopMode returns what the last [command.SetConsumeMode] has set.
func InPopMode(index store.Reader, group, topic string) (bool, error) {
	return store.Get(index, popModeKey(group, topic), codec.Nothing)
}

// PopTopics returns the topics that are in POP mode, by group.
func PopTopics(index store.Reader) (map[string][]string, error) {
	topics := make(map[string][]string)
	err := store.Scan(index, store.Prefixed(store.NewKey(store.SpacePopMode)), func(k store.Key, _ []byte) (bool, error) {
		group := store.TextAt(k, 1)
		topics[group] = append(topics[group], store.TextAt(k, len(store.GroupKey(store.SpacePopMode, group))))
		return true, nil
	})
	return topics, err
}

// SetConsumeMode applies a [command.SetConsumeMode].
func SetConsumeMode(b *store.Batch, s *command.SetConsumeMode) command.Result {
	if err := cmp.Or(checkNewGroup(b, s.Group), command.NewTopic(s.Topic, 1).Check()); err != nil {
		return command.Result{Err: err}
	}
	Ensure(b, s.Group)
	ensureRetryTopic(b, s.Group)
	if s.Pop {
		b.Put(popModeKey(s.Group, s.Topic), codec.Nothing)
	} else {
		b.Delete(popModeKey(s.Group, s.Topic))
	}
	b.Wake(store.MetadataSubject)
	return command.Result{}
}
