package interop

import (
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

var replyScenarios = []scenario{
	{name: "request-reply", run: requestReply, only: []family{stockGo, java4, java5}},
}

func requestReply(s *scene) {
	if s.target.isRocketMQ() && s.client.family == stockGo {
		s.t.Skip("RocketMQ cannot reach a Go requester before its first heartbeat")
	}
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "ready")
	responder := s.join("a", driver.Subscription{})
	responder.await(1)

	// They go under both broker names of a route. The last is large enough to be compressed.
	requests := []string{"a", "b", strings.Repeat("c", 8<<10)}
	for i, receipt := range s.produce(driver.Request, plain(requests...)...) {
		assert.Equal(s.t, "re: "+requests[i], receipt.ID)
	}
	responder.getsExactly(append(requests, "ready")...)
}
