package fsm

// KeyMatch is a record that a [KeyQuery] finds.
type KeyMatch struct {
	Position int64 // for [View.RecordAt]
	Bytes    int
}

// KeyMatches lists what a query finds, the newest first. It reads no record, so
// the query's MaxBytes does not apply.
func (v *View) KeyMatches(q KeyQuery) (matches []KeyMatch, err error) {
	err = v.withQueue(QueueID{Topic: q.Topic}, func(st *readState, ref queueRef, _ Bounds) error {
		found, err := st.findByKey(ref.topic, q)
		for _, at := range found {
			matches = append(matches, KeyMatch{Position: at.Position, Bytes: int(at.Size)})
		}
		return err
	})
	return matches, err
}
