package produce

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport/remoting"
)

func TestPick(t *testing.T) {
	queues := []remoting.Queue{{Broker: "a"}, {Broker: "a", ID: 1}, {Broker: "b"}}
	for roundRobin := range uint32(4) {
		assert.Equal(t, queues[roundRobin%3], nextQueue(queues, roundRobin, nil))
		assert.Equal(t, queues[2], nextQueue(queues, roundRobin, []string{"a"}), "it avoids the broker that failed")
		assert.Equal(t, queues[roundRobin%3], nextQueue(queues, roundRobin, []string{"a", "b"}), "unless all have")
	}
	assert.Equal(t, queues[1], queueOfKey(queues, "a"), "97 %% 3")
	// This key's hash is the smallest int32, whose remainder is -2.
	assert.Equal(t, queues[2], queueOfKey(queues, "polygenelubricants"))
}
