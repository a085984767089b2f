package routing

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/cluster/internal/gossip"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var met = Profile{BrokerState: command.BrokerState{Mode: transport.ModeWritable, Neighbours: []command.Neighbour{{Name: "other"}}}}

func numbered(count int) []command.SharedTopic {
	topics := make([]command.SharedTopic, count)
	for i := range topics {
		topics[i].Topic = command.NewTopic(fmt.Sprint("order-timeouts-", i), 4)
	}
	return topics
}

// countingConn counts the bytes that pass, both ways.
type countingConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countingConn) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func fetchFrom(tb testing.TB, source, old *Table) (_ *Table, bytes int64, _ error) {
	var count atomic.Int64
	near, far := net.Pipe()
	go Serve(context.WithoutCancel(tb.Context()), far, source, nil)
	fetched, err := fetch(tb.Context(), countingConn{near, &count}, old)
	return fetched, count.Load(), err
}

func TestATableOfSeveralPagesArrivesAndThenOnlyItsChanges(t *testing.T) {
	topics := numbered(2200)
	for i := range topics {
		topics[i].Off = strings.Repeat("x", 1<<10)
	}
	source := NewTable(met, topics)
	first, bytes, err := fetchFrom(t, source, nil)
	require.NoError(t, err)
	assert.Greater(t, bytes, int64(2*pageBytes))
	assert.Equal(t, source.Version(), first.Version())
	assert.Len(t, first.MissingFrom(new(Table)), len(topics))
	firstPage := source.answer(remoting.NewRequest(requestTable, nil, new(Table).digests()))
	assert.InDelta(t, pageBytes, len(firstPage.Body), pageBytes/8)

	gone := topics[0].Name
	topics[0].Name, topics[1].WriteQueues = "new", 9
	source = NewTable(met, topics)
	second, bytes, err := fetchFrom(t, source, first)
	require.NoError(t, err)
	assert.Less(t, bytes, int64(pageBytes/8))
	assert.Equal(t, source.Version(), second.Version())
	assert.Equal(t, topics[:1], second.MissingFrom(first))
	changed, _ := second.Topic(topics[1].Name)
	assert.Equal(t, topics[1].Topic, changed)
	_, inSecond := second.Topic(gone)
	_, inFirst := first.Topic(gone)
	assert.Equal(t, []bool{true, false}, []bool{inFirst, inSecond}, "a table that routes may be reading stays as it is")

	_, _, err = fetchFrom(t, nil, second)
	assert.ErrorContains(t, err, "does not lead")
}

func TestATopicIsMissingOnlyIfTheLeaderSaysSoNow(t *testing.T) {
	topics := numbered(2)
	current, outdated := NewTable(met, topics[:1]), NewTable(met, topics[1:])
	a := New(Config{Dial: func(ctx context.Context, leader gossip.NodeMeta) (net.Conn, error) {
		assert.Equal(t, "leader", leader.NodeID)
		near, far := net.Pipe()
		go Serve(ctx, far, current, nil)
		return near, nil
	}})
	var g remoteState
	g.observe([]gossip.NodeMeta{{NodeID: "leader", BrokerName: "b", ClusterID: "c", Term: 1}})
	g.Table = outdated
	names := []string{topics[0].Name, topics[1].Name}

	lacking, err := a.MissingTopics(t.Context(), []RemoteBroker{g.RemoteBroker}, names)
	require.NoError(t, err)
	assert.Equal(t, names[1:], lacking)

	current = nil // it has stepped down
	lacking, err = a.MissingTopics(t.Context(), []RemoteBroker{g.RemoteBroker}, names)
	assert.ErrorContains(t, err, "does not lead")
	assert.Empty(t, lacking)
}

func TestAVersionDependsOnContentsAlone(t *testing.T) {
	topics := numbered(1000)
	version := NewTable(met, topics).Version()
	slices.Reverse(topics)
	assert.Equal(t, version, NewTable(met, topics).Version())
	assert.NotEqual(t, version, NewTable(Profile{}, topics).Version())
	topics[7].Reads = []string{"orders"}
	assert.NotEqual(t, version, NewTable(met, topics).Version())
}

func TestTheLatestTermLeads(t *testing.T) {
	meta := func(id string, term uint64) gossip.NodeMeta {
		return gossip.NodeMeta{NodeID: id, BrokerName: "b", ClusterID: "c", ClientAddress: id + ":1", Term: term}
	}
	var g remoteState
	g.observe([]gossip.NodeMeta{meta("dead", 1), meta("follower", 0), meta("successor", 2)})
	assert.Equal(t, []string{"successor:1", "follower:1"}, g.Addresses)

	g.observe([]gossip.NodeMeta{meta("follower", 0)})
	assert.True(t, g.Up, "an election is no outage")
	g.leaderSeenAt = time.Now().Add(-ElectionGrace)
	g.observe([]gossip.NodeMeta{meta("follower", 0)})
	assert.False(t, g.Up, "a minority is")
	assert.Equal(t, []string{"follower:1"}, g.Addresses)
}

func TestWhichGroupsARouteLists(t *testing.T) {
	orders := command.NewTopic("orders", 4)
	has := []command.SharedTopic{{Topic: orders}}
	readOnly, keptOut := met, met
	readOnly.Mode, keptOut.DeletedTopics = transport.ModeReadOnly, []string{orders.Name}
	var groups []Broker
	for _, s := range []RemoteBroker{
		{Name: "has it", Up: true, Table: NewTable(met, has)},
		{Name: "will adopt it", Up: true, Table: NewTable(met, nil)},
		{Name: "read-only", Up: true, Table: NewTable(readOnly, has)},
		{Name: "deleted it", Up: true, Table: NewTable(keptOut, nil)},
		{Name: "still adopting", Up: true, Table: NewTable(Profile{}, nil)},
		{Name: "down", Table: NewTable(met, has)},
		{Name: "down since before this node started"},
	} {
		groups = append(groups, s.Broker())
	}
	perms := func(queues []transport.RouteQueues) map[string]transport.Perm {
		byBroker := map[string]transport.Perm{}
		for _, q := range queues {
			byBroker[q.Broker] = q.Perm
		}
		return byBroker
	}
	route := Route(groups, orders)
	assert.Equal(t, map[string]transport.Perm{"has it": 6, "will adopt it": 6, "read-only": 4}, perms(route.Queues))
	assert.Equal(t, map[string]transport.Perm{"down": 6, "down since before this node started": 6}, perms(route.AbsentQueues))
	assert.Len(t, Route(groups[5:], orders).Brokers, 2, "with none up, the last known are listed")
}
