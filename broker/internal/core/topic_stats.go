package core

import (
	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// TopicGroups returns the consumer groups of a topic.
var TopicGroups = declare(Spec{Name: "topic groups", Class: Repeatable}, (*auth.User).MaySeeTopic, background((*call).topicGroups))

func (c *call) topicGroups(name string) ([]string, error) {
	// mqadmin asks this of each topic that has a route, and gives up at an error.
	if _, stored := c.state.View().Topic(name); !stored {
		_, err := c.routedTopic(name)
		return nil, err
	}
	groups, err := c.state.View().TopicGroups(name)
	return c.scope().groups(groups), err
}

// QueueStats describes the offsets that a queue holds: from Min, and below Max.
type QueueStats struct {
	Queue      Queue
	Min, Max   int64
	LastMillis int64 // when the last message was stored, or 0
}

// TopicStats describes each queue of a topic.
var TopicStats = declare(Spec{Name: "topic stats", Class: Repeatable}, (*auth.User).MaySeeTopic, background((*call).topicStats))

func (c *call) topicStats(name string) (stats []QueueStats, _ error) {
	t, err := c.routedTopic(name)
	if err != nil {
		return nil, err
	}
	for id := range max(t.ReadQueues, t.WriteQueues) {
		queue := command.QueueID{Topic: t.Name, ID: id}
		bounds, err := c.state.View().Bounds(queue)
		if err != nil {
			return nil, err
		}
		if t.Name == transport.ScheduleTopic && bounds.Max == 0 && int(id) >= len(c.state.View().LevelTable()) {
			continue // a level that is not in the table, and was never used
		}
		last, _, err := c.messageAt(queue, bounds.Max-1)
		if err != nil {
			return nil, err
		}
		stats = append(stats, QueueStats{Queue: Queue(queue), Min: bounds.Min, Max: bounds.Max, LastMillis: last.StoreMillis})
	}
	return stats, nil
}
