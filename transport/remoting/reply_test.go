package remoting

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

func TestDecodeReplyReadsBareIntegerKeys(t *testing.T) {
	var info transport.ClusterInfo
	body := `{"brokerAddrTable":{"b":{"brokerAddrs":{0:"10.0.0.1:10911",12:"[::1]:10911"},"brokerName":"b"}}}`
	require.NoError(t, DecodeReply(&Frame{Body: []byte(body)}, &info))
	assert.Equal(t, map[int64]string{0: "10.0.0.1:10911", 12: "[::1]:10911"}, info.Brokers["b"].Addresses)
}
