package consume

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport/remoting"
)

func TestShareDividesAsJavaDoes(t *testing.T) {
	members := []string{"b", "c", "a"} // a broker lists them in any order
	for count, want := range map[int32]map[string][]int32{
		1: {"a": {0}},
		2: {"a": {0}, "b": {1}},
		3: {"a": {0}, "b": {1}, "c": {2}},
		4: {"a": {0, 1}, "b": {2}, "c": {3}},
		8: {"a": {0, 1, 2}, "b": {3, 4, 5}, "c": {6, 7}},
	} {
		var queues []remoting.Queue
		for id := range count {
			queues = append(queues, remoting.Queue{ID: id})
		}
		got := map[string][]int32{}
		for _, member := range []string{"a", "b", "c", "stranger"} {
			for _, queue := range share(queues, members, member) {
				got[member] = append(got[member], queue.ID)
			}
		}
		assert.Equal(t, want, got, "%d queues", count)
	}
}
