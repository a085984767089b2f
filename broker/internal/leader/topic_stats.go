package leader

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (l *Leader) wireQueue(q command.QueueID) remoting.Queue {
	return remoting.Queue{Topic: q.Topic, Broker: l.conf.BrokerName, ID: q.ID}
}

// messageAt returns the message at an offset, if the queue holds that offset.
func (l *Leader) messageAt(queue command.QueueID, offset int64) (r record.Record, found bool, err error) {
	page, err := l.state.View().Read(fsm.ReadRequest{Queue: queue, From: offset, MaxMessages: 1})
	if err != nil || len(page.Records) == 0 {
		return r, false, err
	}
	r, _, err = record.Decode(page.Records)
	return r, err == nil, err
}

// askedTopic returns the topic that the request's header names.
func (c *call) askedTopic() (command.Topic, error) {
	var h remoting.TopicHeader
	if err := c.request.Decode(&h); err != nil {
		return command.Topic{}, err
	}
	t, exists := routedTopic(c.state, c.conf, h.Topic)
	if !exists {
		return t, fmt.Errorf("%w: %.130q", command.ErrNoTopic, h.Topic)
	}
	return t, nil
}

func (c *call) topicConfig() error {
	t, err := c.askedTopic()
	if err != nil {
		return err
	}
	return c.succeed(nil, remoting.EncodeBody(remoting.TopicConfig(t)))
}

func (c *call) topicGroups() error {
	t, err := c.askedTopic()
	if err != nil {
		return err
	}
	return c.background(func() error {
		names := remoting.GroupNames{Groups: []string{}}
		// mqadmin asks this of each topic that has a route, and gives up at an error.
		if _, stored := c.state.View().Topic(t.Name); stored {
			groups, err := c.state.View().TopicGroups(t.Name)
			if err != nil {
				return err
			}
			names.Groups = append(names.Groups, groups...)
		}
		return c.succeed(nil, remoting.EncodeBody(names))
	})
}

func (c *call) topicStats() error {
	t, err := c.askedTopic()
	if err != nil {
		return err
	}
	return c.background(func() error {
		stats := remoting.TopicStats{Queues: remoting.QueueTable[remoting.QueueStats]{}}
		for id := range max(t.ReadQueues, t.WriteQueues) {
			queue := command.QueueID{Topic: t.Name, ID: id}
			bounds, err := c.state.View().Bounds(queue)
			if err != nil {
				return err
			}
			if t.Name == transport.ScheduleTopic && bounds.Max == 0 && int(id) >= len(c.state.View().LevelTable()) {
				continue // a level that is not in the table, and was never used
			}
			last, _, err := c.messageAt(queue, bounds.Max-1)
			if err != nil {
				return err
			}
			stats.Queues[c.wireQueue(queue)] = remoting.QueueStats{Min: bounds.Min, Max: bounds.Max, LastMillis: last.StoreMillis}
		}
		return c.succeed(nil, remoting.EncodeBody(stats))
	})
}
