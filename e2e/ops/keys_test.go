package ops

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func manyKeys(count int) (keys []string) {
	for i := range count {
		keys = append(keys, strconv.FormatInt(int64(i), 36))
	}
	return keys
}

func TestKeysAreLimitedInAMessageInABatchAndInAllThatWait(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	producer := connect(t, c)
	most := manyKeys(1024)
	id := send(t, producer, "x", client.Keys(most...)).ID
	found, err := producer.LookupKey(t.Context(), topic, most[1023])
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.Equal(t, id, found[0].ID)

	_, err = producer.Send(t.Context(), topic, []byte("x"), client.Keys(manyKeys(1025)...))
	assert.ErrorContains(t, err, "the message has 1025 keys; the limit is 1024")
	var batch client.Batch
	for range 65 {
		batch.Add([]byte("x"), client.Keys(most...), client.After(time.Hour))
	}
	_, err = producer.SendBatch(t.Context(), topic, &batch)
	assert.ErrorContains(t, err, "the batch has 66560 keys; the limit is 65536")

	// Each of these takes the leader far longer to store than to read.
	leader := leaderOf(t, c)
	conn := dial(t, leader)
	header := &remoting.SendHeader{ProducerGroup: "p", Topic: topic, Template: transport.TemplateTopic, TemplateQueues: 1, Batch: true}
	var body []byte
	for range 60 {
		body = record.AppendBatch(body, record.BatchMember{Body: []byte("x"), Properties: record.Properties("").With(record.PropertyKeys, strings.Join(most, " "))})
	}
	var replies sync.WaitGroup
	remarks := make([]string, 16)
	for i := range remarks {
		replies.Add(1)
		conn.Go(remoting.NewRequest(remoting.RequestSendBatch, header, body), rig.WaitLimit, func(reply *remoting.Frame, err error) {
			defer replies.Done()
			if assert.NoError(t, err) {
				remarks[i] = fmt.Sprint(reply.Code, " ", reply.Remark)
			}
		})
	}
	replies.Wait()
	assert.Contains(t, remarks, "2 sends with more than 65536 keys in all are waiting, so nothing was done; try again in a moment")
	send(t, producer, "the room has been given back", client.Keys(most...))
}
