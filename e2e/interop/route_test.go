package interop

import (
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
)

var routeScenarios = []scenario{
	{name: "create-topic-by-name", run: createTopicByName, only: plainJava},
}

// Java's createTopic is told where to create by a name that has a route.
func createTopicByName(s *scene) {
	broker := s.route(transport.TemplateTopic).Brokers[0]
	for _, key := range []string{broker.Cluster, broker.Name, transport.TemplateTopic} {
		topic := s.topic + "-" + key
		require.NoError(s.t, s.process.Create(s.context(), driver.NewTopic{Topic: topic, Queues: 3, Key: key}), key)
		s.eventually("the route of "+topic, func() bool { return s.queues(topic) == 3 })
	}
}
