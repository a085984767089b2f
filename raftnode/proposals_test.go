package raftnode

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

func TestALongQueueKeepsItsOrderInBuffersOfOneEntry(t *testing.T) {
	const total, largest = 600, 200 << 10
	random := rand.New(rand.NewPCG(1, 1))
	var queue proposalQueue
	var waiting []command.EncodedCommand
	for added := 0; added < total || queue.count > 0; {
		if added < total && random.IntN(20) > 0 {
			cmd := numbered(added, random.IntN(largest))
			queue.add(cmd, nil)
			waiting, added = append(waiting, command.AppendEncoded(nil, cmd)), added+1
		} else if taken, data := queue.take(command.Entry{}); len(waiting) > 0 {
			require.NotEmpty(t, taken)
			require.Equal(t, command.Entry{Commands: waiting[:len(taken)]}.Encode(), data)
			waiting = waiting[len(taken):]
		}
		require.Len(t, waiting, queue.count)
		for _, b := range queue.batches {
			require.Less(t, cap(b.encoded), 2*fullEntryBytes)
		}
	}
}
