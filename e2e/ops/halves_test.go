package ops

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestAHalfMessageWhoseProducerGroupStaysAwayRaisesAWarning(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1, Conf: "transactionTimeOut=100\ntransactionCheckInterval=300"})
	n := c.Nodes[0]
	properties := record.Properties("").With(record.PropertyTransaction, "true").With(record.PropertyKeys, "order-7")
	header := &remoting.SendHeader{ProducerGroup: "checkout", Topic: topic, Template: transport.TemplateTopic, TemplateQueues: 1, Properties: properties}
	_, err := c.Call(t.Context(), remoting.NewRequest(remoting.RequestSend, header, []byte("half"))) // on a connection that it then closes
	require.NoError(t, err)

	awaitStatus(t, n, warns(`The producer group "checkout" has had one in the topic orders since`))
	succeed(t, "pending", "cancel", servers(c), "--key", "order-7", topic)
	awaitStatus(t, n, func(s transport.Status) bool { return len(s.Warnings) == 0 })
}
