package importer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// topicOn returns a topic that has so many queues on each broker.
func topicOn(name string, queues ...int32) *topic {
	t := &topic{name: name, marks: map[markKey]transport.ImportMark{}}
	for i, count := range queues {
		b := &broker{Broker: &source.Broker{Name: fmt.Sprint(i)}}
		for id := range count {
			t.queues = append(t.queues, &queue{broker: b, Stretch: source.Stretch{Topic: name, Queue: id}})
		}
	}
	return t
}

func placed(t *topic, raftGroups ...*raftGroup) string {
	queues, _ := t.place(raftGroups)
	text := fmt.Sprint(queues, ":")
	for _, q := range t.queues {
		text += fmt.Sprint(" ", q.place.raftGroup.Name, q.place.id)
	}
	return text
}

func TestPlacement(t *testing.T) {
	a, b := &raftGroup{BrokerStatus: transport.BrokerStatus{Name: "a"}}, &raftGroup{BrokerStatus: transport.BrokerStatus{Name: "b"}}
	assert.Equal(t, "4: a0 a1 a2 a3", placed(topicOn("orders", 2, 2), a))
	assert.Equal(t, "2: a0 a1 b0 b1", placed(topicOn("orders", 2, 2), a, b))
	assert.Equal(t, "2: a0 a1 b0", placed(topicOn("orders", 3), a, b))
	assert.Equal(t, "1: a0 b0 a0", placed(topicOn("%DLQ%billing", 1, 1, 1), a, b))

	before, grown := topicOn("orders", 2, 2), topicOn("orders", 3, 2)
	before.place([]*raftGroup{a})
	for _, q := range before.queues {
		grown.marks[markKey{a, q.logName()}] = transport.ImportMark{Queue: q.place.id}
	}
	assert.Equal(t, "5: a0 a1 a4 a2 a3", placed(grown, a, b), "what was imported stays, although both sides have grown")
}

func TestRetriesGoToTheirGroup(t *testing.T) {
	c := &source.Catalog{
		Groups: map[string]remoting.GroupConfig{"my_group": {}},
		Topics: map[string]source.Topic{"my_orders": {}},
	}
	popped := route{topic: "%RETRY%my_group", owner: "my_group", origin: "my_orders"}
	for name, want := range map[string]route{
		"my_orders":                 {topic: "my_orders"},
		"%RETRY%my_group":           {topic: "%RETRY%my_group", owner: "my_group"},
		"%RETRY%my_group_my_orders": popped,
		"%RETRY%my_group+my_orders": popped,
		"%RETRY%deleted":            {},
	} {
		got, routed := routeOf(c, name)
		assert.Equal(t, want, got)
		assert.Equal(t, want != route{}, routed)
	}
}
