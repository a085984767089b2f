package core

import (
	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// ListTopicConfigs returns every topic.
var ListTopicConfigs = declare(Spec{Name: "list topic configs", Class: Repeatable}, monitors, background((*call).listTopicConfigs))

func (c *call) listTopicConfigs(None) (all []TopicConfig, _ error) {
	view := c.state.View()
	for _, name := range view.TopicNames() {
		if t, exists := view.Topic(name); exists {
			all = append(all, TopicConfig(t))
		}
	}
	return all, nil
}

// SystemTopics returns the names that are the broker's own, and no application's.
var SystemTopics = LocalOperation[None, []string]{anyUser[None], func(n *Node, _ *auth.User, _ None) ([]string, error) {
	return []string{
		transport.ScheduleTopic, transport.TimerTopic, transport.TraceTopic, transport.TemplateTopic, command.AbandonedTopic, n.ReplyTopic(),
	}, nil
}}

// AllProgress is [Progress] for every group, by its name.
var AllProgress = declare(Spec{Name: "all progress", Class: Repeatable}, monitors, asReport((*call).allProgress))

func (c *call) allProgress(None) (map[string]ProgressReply, error) {
	groups, err := c.state.View().AllGroups()
	if err != nil {
		return nil, err
	}
	all := make(map[string]ProgressReply, len(groups))
	for _, g := range groups {
		if all[g.Name], err = c.progress(GroupTopic{Group: g.Name}); unlessGone(err) != nil {
			return nil, err
		}
	}
	return all, nil
}
