package link

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport"
)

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
