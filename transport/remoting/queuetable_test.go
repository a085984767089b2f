package remoting

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATableOfQueuesHasObjectsForKeys(t *testing.T) {
	sent := ResetOffsets{Queues: QueueTable[int64]{{"t", "b", 1}: 7, {"t", "b", 0}: 5}}
	body := EncodeBody(sent)
	assert.Equal(t, `{"offsetTable":{{"topic":"t","brokerName":"b","queueId":0}:5,{"topic":"t","brokerName":"b","queueId":1}:7}}`, string(body)) //nolint:testifylint // it is not JSON

	var received ResetOffsets
	require.NoError(t, (&Frame{Body: body}).DecodeBody(&received))
	assert.Equal(t, sent, received)
}

func TestFieldsMayStandOnEitherSideOfATable(t *testing.T) {
	want := ConsumeStats{PerSecond: 1.5, Queues: QueueTable[QueueProgress]{{"t", "b", 0}: {End: 9, Next: 4}}}
	for _, body := range []string{
		string(EncodeBody(want)),
		`{"consumeTps":1.5,"offsetTable":{{"brokerName":"b","queueId":0,"topic":"t"}:{"brokerOffset":9,"consumerOffset":4}}}`,
	} {
		var got ConsumeStats
		require.NoError(t, (&Frame{Body: []byte(body)}).DecodeBody(&got))
		assert.Equal(t, want, got)
	}
}

func TestATableThatIsCutShortIsRefused(t *testing.T) {
	body := EncodeBody(TopicStats{Queues: QueueTable[QueueStats]{{"t", "b", 0}: {Max: 3}, {"t", "b", 1}: {}}})
	for length := range body {
		assert.Error(t, (&Frame{Body: body[:length]}).DecodeBody(new(TopicStats)), "%s", body[:length])
	}
}
