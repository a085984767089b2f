package link

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestRetrySumsUpItsAttempts(t *testing.T) {
	busy := Mark(errors.New("busy"), ErrUnavailable)
	lost := MarkAmbiguous(Mark(errors.New("lost"), ErrUnavailable))
	denied := errors.New("denied")
	for name, c := range map[string]struct {
		attempts []error
		outcome  error
	}{
		"done after doubt":         {[]error{lost, busy, nil}, nil},
		"refused for good":         {[]error{busy, denied}, ErrRefused},
		"refused until time is up": {[]error{busy, busy}, ErrRefused},
		"refused after doubt":      {[]error{lost, denied}, ErrUnknown},
		"time is up after doubt":   {[]error{lost, busy, busy}, ErrUnknown},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		made := 0
		err := Retry(ctx, func(context.Context) error {
			made++
			if made == len(c.attempts) {
				cancel()
			}
			return c.attempts[made-1]
		})
		cancel()
		assert.Equal(t, len(c.attempts), made, name)
		require.ErrorIs(t, err, c.outcome, name)
		assert.False(t, errors.Is(err, ErrRefused) && errors.Is(err, ErrUnknown), name)
	}
}

func TestDecodeBodyReadsBareIntegerKeys(t *testing.T) {
	var info transport.ClusterInfo
	body := `{"brokerAddrTable":{"b":{"brokerAddrs":{0:"10.0.0.1:10911",12:"[::1]:10911"},"brokerName":"b"}}}`
	require.NoError(t, DecodeBody(&remoting.Frame{Body: []byte(body)}, &info))
	assert.Equal(t, map[int64]string{0: "10.0.0.1:10911", 12: "[::1]:10911"}, info.Brokers["b"].Addresses)
}

func TestRankKeepsSendsWithinTheirBrokerName(t *testing.T) {
	own := []string{"a:1", "b:1"}
	broker := func(address string) *transport.Status {
		return &transport.Status{Nodes: []transport.NodeStatus{{Address: address}}}
	}
	for name, c := range map[string]struct {
		answer node
		want   fitness
	}{
		"our leader, whatever the route says": {node{address: "b:1", fitness: leading, status: broker("b:1")}, leading},
		"our leader by a forwarded port":      {node{address: "x:1", fitness: leading, status: broker("b:1")}, relaying},
		"another group's leader":              {node{address: "x:1", fitness: leading, status: broker("x:1")}, unreachable},
		"a RocketMQ master":                   {node{address: "a:1", fitness: leaderless}, leading},
		"a RocketMQ slave":                    {node{address: "b:1", fitness: leaderless}, leaderless},
		"a RocketMQ name server":              {node{address: "x:1", fitness: leaderless}, unreachable},
	} {
		assert.Equal(t, c.want, rank(c.answer, "a:1", own).fitness, name)
	}
}
