package meta

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// MaxTopics also limits groups, since each has a retry topic.
const MaxTopics = 100_000

// CheckTopicLimit says why a topic cannot be created, if it does not exist and the
// limit is reached.
func CheckTopicLimit(s *store.Tables, name string) error {
	if s.Topics.Len() >= MaxTopics && s.Topics.Get(name) == nil {
		return fmt.Errorf("%w: the topic %q cannot be created: the limit is %d topics, one of which goes to each consumer group",
			command.ErrForbidden, name, MaxTopics)
	}
	return nil
}

// CheckRoomForTopic is [CheckTopicLimit] by the rules of the current entry.
func CheckRoomForTopic(b *store.Batch, name string) error {
	if b.Version < command.Version2 {
		return nil
	}
	return CheckTopicLimit(&b.Tables, name)
}

// CheckPutTopic says why a topic cannot be made or changed like this now, if it cannot.
func CheckPutTopic(b *store.Batch, config command.Topic) error {
	if t := b.Topics.Get(config.Name); t != nil && t.Deleting {
		return fmt.Errorf("%w: the topic %q is being deleted; try again when that is done", command.ErrForbidden, t.Name)
	}
	return cmp.Or(config.Check(), CheckRoomForTopic(b, config.Name))
}

// PutTopic creates or changes a topic that [CheckPutTopic] has accepted.
func PutTopic(b *store.Batch, config command.Topic) *store.Topic {
	t := b.Topics.Get(config.Name)
	if t == nil {
		b.LastTopicID++
		t = &store.Topic{Topic: config, ID: b.LastTopicID, Since: b.Log.End()}
		b.AddTopic(t)
		continueOffsets(b, t)
	}
	if slices.Contains(b.BrokerState.DeletedTopics, t.Name) {
		MarkTopicsDeleted(b, &command.MarkTopicsDeleted{Topics: []string{t.Name}, Undo: true})
	}
	t.Topic = config
	b.SaveTopic(t)
	return t
}
