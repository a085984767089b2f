//go:build interop

package interop

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// TestTwoBrokerNames has each line of Java's tools and clients use a topic that
// spans two Raft groups, with only one of the groups as its name server.
func TestTwoBrokerNames(t *testing.T) {
	options := rig.Options{Nodes: 1, Conf: strings.Join(settings(), "\n")}
	a := rig.Start(t, options)
	b, err := a.NewGroup("broker-b", options)
	require.NoError(t, err)
	require.NoError(t, b.EndWith(t).Start(t.Context()))
	together(t, map[string]func(*testing.T){
		"5":   func(t *testing.T) { span(t, "admin5", javaClient(t, "java-5", java5), a, b) },
		"4.9": func(t *testing.T) { span(t, "admin4", javaClient(t, "java-4.9", java4), a, b) },
	})
}

func span(t *testing.T, module string, with client, groups ...*rig.Cluster) {
	on := target{nameServers: groups[0].Addrs(), broker: groups[0].Nodes[0].Addr(), cluster: groups[0]}
	s, tool := newScene(t, on, with, with.launch(t, on)), startMqadmin(t, on, module)
	awaitSpan := func(topic string) {
		s.eventually("each group in the route of "+topic, func() bool { return len(s.route(topic).Queues) == len(groups) })
	}
	awaitSpan(transport.TemplateTopic)
	tool.run("updateTopic", "-c", clusterName, "-t", s.topic, "-r", "2", "-w", "2")
	awaitSpan(s.topic)
	s.eventually("a first send", func() bool {
		_, err := s.process.Send(s.context(), driver.Send{Mode: driver.Sync, Topic: s.topic + "-warm", Messages: plain("hello")})
		return err == nil
	})

	var sent []string
	var messages []driver.Outgoing
	for i := range 12 {
		sent = append(sent, strconv.Itoa(i))
		messages = append(messages, driver.Outgoing{Body: sent[i], Keys: []string{"order"}, DelayLevel: 1})
	}
	receipts := s.produce(driver.Sync, messages...)
	s.join("a", driver.Subscription{}).getsExactly(sent...)

	var stored []string
	nodes, queues := tool.run("clusterList"), tool.run("topicStatus", "-t", s.topic)
	for _, group := range groups {
		records, err := group.ReadTopic(t.Context(), s.topic)
		require.NoError(t, err)
		assert.NotEmpty(t, records, group.BrokerName)
		stored = slices.Concat(stored, storedBodies(records))
		nodes.has(`%s %s 0 %s .*`, clusterName, group.BrokerName, group.Nodes[0].Addr())
		queues.has(`%s 1 0 [1-9].*`, group.BrokerName)
	}
	assert.ElementsMatch(t, sent, stored)
	found := tool.run("queryMsgByKey", "-t", s.topic, "-k", "order")
	for _, r := range receipts {
		found.has(`%s [01] \d.*`, r.ID)
	}
}
