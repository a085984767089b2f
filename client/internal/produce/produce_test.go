package produce

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestDelaysAreRoundedUp(t *testing.T) {
	properties, err := (&Message{Body: []byte("x"), After: new(1001 * time.Microsecond)}).encode("id")
	require.NoError(t, err)
	assert.Equal(t, "2", properties.Get(record.PropertyDelayMillis))

	properties, err = (&Message{Body: []byte("x"), At: new(time.UnixMilli(5000).Add(1))}).encode("id")
	require.NoError(t, err)
	assert.Equal(t, "5001", properties.Get(record.PropertyDueMillis))
}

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
