package fsm

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/topics"
)

// SharedTopics returns all topics but the broker's own, in no order.
func (v *View) SharedTopics() ([]command.SharedTopic, error) {
	return read(v, topics.Shared)
}

// DeletingTopics returns the topics whose deletion is unfinished, sorted.
func (v *View) DeletingTopics() (names []string) {
	for name, t := range v.own.Topics.All() {
		if t.Deleting {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// CheckTopicLimit says why a topic cannot be created, if it does not exist and the
// limit is reached. Apply checks that again.
func (v *View) CheckTopicLimit(name string) error {
	return meta.CheckTopicLimit(&v.own.Tables, name)
}

// Topic returns a topic's configuration, and whether it exists.
func (v *View) Topic(name string) (command.Topic, bool) {
	if t := v.own.Topics.Get(name); t != nil && !t.Deleting {
		return t.Topic, true
	}
	return command.Topic{}, false
}

// TopicNames returns the name of every topic, sorted.
func (v *View) TopicNames() []string {
	return slices.Sorted(v.own.Topics.Keys())
}
