package scale

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stock"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// withCerts returns the options of a one-node group that has mutual TLS and a gossip key.
func withCerts(t *testing.T) rig.Options {
	binary, err := rig.Binary()
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "certs")
	output, err := exec.Command(binary, "certs", dir, "--host", "127.0.0.1").CombinedOutput()
	require.NoError(t, err, string(output))
	return rig.Options{Nodes: 1, Customize: func(n *rig.Node) { n.Args = []string{"--certs", dir} }}
}

func TestAWholeGroupIsDownAndComesBack(t *testing.T) {
	t.Parallel()
	const topic = "orders"
	options := withCerts(t)
	a := rig.Start(t, options)
	b := addGroup(t, a, options)
	c := connect(t, a)
	require.NoError(t, c.CreateTopic(t.Context(), topic, 2))
	onA, onB, later := keyOn(t, c, topic, nameA), keyOn(t, c, topic, nameB), client.After(time.Hour)
	send(t, c, topic, "x", later, client.Keys("on-both"), onA)
	send(t, c, topic, "x", later, client.Keys("on-both"), onB)
	hidden := send(t, c, topic, "x", later, client.Keys("on-b"), onB)
	inReach := send(t, c, topic, "x", later, onA)
	delayed := []string{"1", "2", "3"}
	for _, body := range delayed {
		send(t, c, topic, body, client.After(2*time.Second), onB)
	}
	b.Kill()
	killed := time.Now()

	c = connect(t, a) // a send over a connection that has just died would be in doubt
	for range 8 {
		assert.Equal(t, nameA, send(t, c, topic, "meanwhile").Broker, "before gossip has noticed")
	}
	awaitRoutes(t, topic, []string{nameA}, a)
	t.Logf("the group left the routes after %s", time.Since(killed))
	producer := stock.Producer(t, a.Addrs())
	for range 4 {
		_, err := producer.SendSync(t.Context(), primitive.NewMessage(topic, []byte("meanwhile")))
		require.NoError(t, err)
	}

	// From here on, only its log tells the first group that there is a second.
	require.NoError(t, a.Nodes[0].Restart())
	require.NoError(t, a.WaitReady(t.Context()))
	c = connect(t, a)
	require.NoError(t, a.CreateTopic(t.Context(), "missed", 1))

	t.Run("no answer pretends to be final", func(t *testing.T) {
		_, err := c.Cancel(briefly(t), topic, client.ByKey("on-b"))
		assert.ErrorIs(t, err, client.ErrUnavailable)
		assert.NotErrorIs(t, err, client.ErrNotFound)
		eventually(t, func(collect *assert.CollectT) { // a call this brief may end before it reaches anyone
			_, err = c.Cancel(briefly(t), topic, client.ByKey("on-both"))
			require.Error(t, err)
			left, _ := c.CountPending(client.AllowPartial(t.Context(), func(string) {}), topic, client.PendingQuery{Key: "on-both"})
			assert.Zero(collect, left)
		})
		assert.ErrorIs(t, err, client.ErrUnknown)
		_, err = c.Cancel(t.Context(), topic, client.ByID(inReach.OffsetID))
		assert.NoError(t, err, "an offset id is in one group only")

		for _, option := range []client.SendOption{onB, client.Replace("on-b")} {
			_, err = c.Send(briefly(t), topic, []byte("out of turn"), option)
			assert.ErrorIs(t, err, client.ErrRefused)
		}
		assert.Equal(t, nameA, send(t, c, topic, "meanwhile", onA).Broker)
	})
	t.Run("reports say what they leave out", func(t *testing.T) {
		assert.Contains(t, tminus(t, a, 0, "status"), "broker-b is down")
		assert.Regexp(t, `broker-b +down +writable +\? `, tminus(t, a, 0, "broker", "list"))
		assert.Regexp(t, `(?s)orders .*incomplete, because the broker "broker-b" is down`, tminus(t, a, 1, "topic", "list"))
		for _, args := range [][]string{{"message", "on-b"}, {"pending", "show", topic, hidden.ID}, {"pending", "list", topic}, {"backlog"}} {
			assert.Contains(t, tminus(t, a, 1, args...), `"broker-b" is down`)
		}
		response, err := http.Get(a.Nodes[0].URL("/api/topics"))
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(body), topic)
		assert.Equal(t, nameB, response.Header.Get("Tminus-Missing-Broker"))
	})

	require.NoError(t, b.Start(t.Context()))
	awaitRoutes(t, topic, both, a, b)
	var got inbox
	stop := consume(t, c, topic, "billing", got.handle)
	got.await(t, delayed)
	stop()
	records, err := b.ReadTopic(t.Context(), topic)
	require.NoError(t, err)
	var fired []string
	for _, r := range records {
		fired = append(fired, string(r.Body))
	}
	assert.Equal(t, delayed, fired, "each fired once")
	count, err := c.Cancel(t.Context(), topic, client.ByKey("on-both"))
	require.NoError(t, err)
	assert.Equal(t, 1, count, "the repeat does the rest")
	eventually(t, func(c *assert.CollectT) { assert.True(c, holds(t.Context(), b, "missed")) })

	t.Run("a lost group is removed by force, and stays out", func(t *testing.T) {
		b.Kill()
		assert.ErrorIs(t, c.RemoveBroker(briefly(t), nameB, false), client.ErrUnavailable)
		tminus(t, a, 0, "broker", "remove", "--force", nameB)
		_, err := c.Cancel(t.Context(), topic, client.ByKey("on-b"))
		assert.ErrorIs(t, err, client.ErrNotFound)
		require.NoError(t, b.Start(t.Context()))
		awaitRoutes(t, transport.TemplateTopic, []string{nameA}, a)
		eventually(t, func(c *assert.CollectT) {
			_, err := rig.Call(t.Context(), b.Addrs()[0], rig.SendRequest(remoting.QueueHeader{Topic: topic}, "late", 0, []byte("x")))
			assert.ErrorContains(c, err, "is removed")
		})
	})
}
