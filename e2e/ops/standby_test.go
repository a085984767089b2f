package ops

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// requestIn returns a request as a stock client in some language writes it. fields are JSON members.
func requestIn(t *testing.T, language string, code transport.Code, fields, body string) *remoting.Frame {
	header := fmt.Sprintf(`{"code":%d,"language":%q,"version":317,"extFields":{%s}}`, code, language, fields)
	wire := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	wire = binary.BigEndian.AppendUint32(wire, uint32(len(header)))
	request, err := remoting.ReadFrame(bytes.NewReader(append(wire, header+body...)))
	require.NoError(t, err)
	return request
}

func TestRoutesNameAStandbyToStockProducers(t *testing.T) {
	t.Parallel()
	started := 0
	cluster := rig.Start(t, rig.Options{Nodes: 3, Customize: func(n *rig.Node) {
		if started++; started == 3 {
			n.Args = append(n.Args, "--set", "standbyRouteEnable=false")
		}
	}})
	routeOf := func(ctx context.Context, n *rig.Node, language, topic string) (route transport.Route) {
		reply, err := rig.Call(ctx, n.Addr(), requestIn(t, language, remoting.RequestRoute, fmt.Sprintf(`"topic":%q`, topic), ""))
		require.NoError(t, err)
		require.NoError(t, reply.DecodeBody(&route))
		return route
	}

	for _, n := range cluster.Nodes[:2] { // as soon as the cluster has formed
		for _, language := range []string{remoting.LanguageJava, remoting.LanguageGo} {
			route := routeOf(t.Context(), n, language, transport.TemplateTopic)
			require.Len(t, route.Brokers, 2)
			assert.Contains(t, cluster.Addrs(), route.Brokers[1].Addresses[0])
			assert.NotEqual(t, route.Brokers[0].Addresses[0], route.Brokers[1].Addresses[0])
			assert.Equal(t, transport.RouteQueues{
				Broker: "broker-a~standby", Perm: transport.PermWrite | transport.PermTemplate, ReadQueues: 8, WriteQueues: 8,
			}, route.Queues[1])
		}
		assert.Len(t, routeOf(t.Context(), n, remoting.LanguageCPP, transport.TemplateTopic).Brokers, 1)
		assert.Len(t, routeOf(t.Context(), n, remoting.LanguageJava, transport.RetryPrefix+"g").Brokers, 1)
	}
	assert.Len(t, routeOf(t.Context(), cluster.Nodes[2], remoting.LanguageJava, transport.TemplateTopic).Brokers, 1, "it is switched off")
}
