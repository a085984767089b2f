package interop

import (
	"hash/fnv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
)

var routeScenarios = []scenario{
	{name: "create-topic-by-name", run: createTopicByName, only: plainJava},
	{name: "keys-keep-their-queues", run: keysKeepTheirQueues, only: []family{stockGo, java4, java5}},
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

// tminus shows these producers each queue under two broker names. A key still goes to its hash
// modulo the topic's own count, as it does on RocketMQ.
func keysKeepTheirQueues(s *scene) {
	const queues = 3
	s.setQueues(s.topic, queues)
	for _, letter := range "abcdefghijkl" {
		key, hash := string(letter), uint32(letter) // Java's hash of one character
		if s.client.family == stockGo {
			hasher := fnv.New32a()
			hasher.Write([]byte(key))
			hash = hasher.Sum32()
		}
		assert.EqualValues(s.t, hash%queues, s.produce(driver.Sync, driver.Outgoing{Body: key, OrderKey: key})[0].Queue, key)
	}
}
