package merge

import "github.com/tminusmq/tminus/transport"

// BulkChange adds up the Raft groups' parts of one bulk change. It is done when all are.
func BulkChange(parts []Answer[transport.BulkChange]) transport.BulkChange {
	return fold(parts, nil, func(sum, more transport.BulkChange) transport.BulkChange {
		sum.Changed, sum.TooLate, sum.Done = sum.Changed+more.Changed, sum.TooLate+more.TooLate, sum.Done && more.Done
		if more.Due.After(sum.Due) {
			sum.Due = more.Due
		}
		return sum
	})
}
