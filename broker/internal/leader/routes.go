package leader

import (
	"strings"

	"github.com/tminusmq/tminus/broker/internal/conf"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
)

// RoutedTopic returns the topic that a route request should describe, if any.
func RoutedTopic(state *fsm.State, file conf.File, name string) (fsm.Topic, bool) {
	if t, exists := state.Topic(name); exists {
		return t, true
	}
	if name == transport.TemplateTopic && file.AutoCreateTopics {
		template := fsm.NewTopic(name, int32(file.TemplateQueues))
		template.Perm |= transport.PermTemplate
		return template, true
	}
	// A consumer asks for its retry topic before the heartbeat that creates it.
	// Told "no such topic", it would miss its first retries until its next poll.
	group, isRetry := strings.CutPrefix(name, transport.RetryPrefix)
	return fsm.NewTopic(name, 1), isRetry && transport.CheckGroup(group) == nil
}

// route is asked only about topics that the client's own node does not know.
func (c *call) route() error {
	t, err := c.askedTopic()
	if err != nil {
		return err
	}
	return c.succeed(nil, transport.EncodeBody(c.cluster.Route(t)))
}
