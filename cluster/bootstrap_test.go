package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/fsm/command"
)

func TestWhoBootstrapsTheGroup(t *testing.T) {
	listed := []Address{{"a", 1}, {"b", 1}}
	node := func(id, bootstrapper string) report {
		return report{NodeID: id, BrokerName: "x", Bootstrapper: bootstrapper}
	}
	for name, c := range map[string]struct {
		self     string
		answers  []report
		obstacle string
	}{
		"the first, once all agree":    {"a", []report{node("a", "a"), node("b", "a")}, ""},
		"never the second":             {"b", []report{node("a", "a"), node("b", "a")}, "waiting for the node"},
		"not while one is silent":      {"a", []report{node("a", "a"), {}}, "waiting for b:1"},
		"not while one is undecided":   {"a", []report{node("a", "a"), node("b", "")}, "waiting for the node"},
		"not if the lists differ":      {"a", []report{node("a", "a"), node("b", "b")}, "the same --join list"},
		"not if one has state":         {"a", []report{node("a", "a"), {NodeID: "b", BrokerName: "x", ClusterID: "c"}}, "take this node in"},
		"the first of its broker name": {"b", []report{{NodeID: "a", BrokerName: "y", ClusterID: "c"}, node("b", "b")}, ""},
	} {
		_, obstacle := chooseBootstrapper(node(c.self, ""), listed, c.answers)
		if c.obstacle == "" {
			assert.NoError(t, obstacle, name)
		} else {
			assert.ErrorContains(t, obstacle, c.obstacle, name)
		}
	}
}

func TestAFileIsAdoptedOnlyWhenEditedEverywhere(t *testing.T) {
	old, edited := []command.Setting{{Name: "k", Value: "1"}}, []command.Setting{{Name: "k", Value: "2"}}
	files := func(all ...[]command.Setting) (voters []report) {
		for _, file := range all {
			voters = append(voters, report{FileSettings: file})
		}
		return voters
	}
	assert.Equal(t, edited, agreedEdits(old, files(edited, edited)))
	assert.Empty(t, agreedEdits(old, files(old, old)))
	assert.Empty(t, agreedEdits(old, files(edited, old)))
	assert.Empty(t, agreedEdits(old, files(edited, nil)), "a node with no file does not agree")
}
