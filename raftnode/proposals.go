package raftnode

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
)

// fullEntryBytes is the size at which an entry takes no more commands.
const fullEntryBytes = 1 << 20

type proposal struct {
	size int // of its encoded command
	done func(command.Result, error)
}

// proposalBatch is the proposals that will make one entry.
type proposalBatch struct {
	proposals []proposal
	encoded   []byte // their commands, end to end
}

// proposalQueue holds proposals in order. Each entry has a buffer of its own. One
// for all would be copied whenever it grew, which under overload stalls the whole
// process for longer than an election timeout.
type proposalQueue struct {
	batches []proposalBatch
	count   int           // of proposals
	spare   proposalBatch // empty, and with room for as much as the last that was taken
}

func (q *proposalQueue) add(cmd command.Command, done func(command.Result, error)) {
	if q.count == 0 || len(q.batches[len(q.batches)-1].encoded) >= fullEntryBytes {
		q.batches, q.spare = append(q.batches, q.spare), proposalBatch{}
	}
	last := &q.batches[len(q.batches)-1]
	start := len(last.encoded)
	last.encoded = command.AppendEncoded(last.encoded, cmd)
	last.proposals = append(last.proposals, proposal{len(last.encoded) - start, done})
	q.count++
}

// take removes the first batch, if there is one, and encodes entry with its commands.
func (q *proposalQueue) take(entry command.Entry) (taken []proposal, data []byte) {
	if q.count == 0 {
		return nil, nil
	}
	first := q.batches[0]
	q.batches, q.count = slices.Delete(q.batches, 0, 1), q.count-len(first.proposals)
	rest := first.encoded
	for _, p := range first.proposals {
		entry.Commands, rest = append(entry.Commands, rest[:p.size]), rest[p.size:]
	}
	if cap(first.encoded) <= 2*fullEntryBytes {
		q.spare = proposalBatch{make([]proposal, 0, len(first.proposals)), first.encoded[:0]}
	}
	return first.proposals, entry.Encode()
}
