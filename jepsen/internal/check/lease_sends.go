package check

import (
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// checkStoredOnce looks at deliveries too, since retention has removed most messages by the end.
func checkStoredOnce(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		var positions []history.Position
		for _, d := range m.deliveries {
			positions = append(positions, d.Position)
		}
		for _, stored := range m.stored {
			positions = append(positions, stored.Position)
		}
		for _, p := range positions {
			v.expect(p == positions[0], "%s is at %+v and at %+v", m.id, positions[0], p)
		}
	}
}

func checkAccepted(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		appears := func(digest uint32) {
			switch {
			case m.send == nil:
				v.expect(false, "%q was never sent", m.id)
			case m.send.Outcome == history.Refused:
				v.expect(false, "%s was refused at %v, and appears", m.id, m.send.End)
			default:
				v.expect(digest == m.send.Digest, "%s differs from what was sent", m.id)
			}
		}
		for _, d := range m.deliveries {
			appears(d.Digest)
		}
		for _, stored := range m.stored {
			appears(stored.Digest)
		}
		for _, letter := range m.letters {
			appears(letter.Digest)
		}
	}
}

// checkDue applies two clocks, as checkEarly does.
func checkDue(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		if m.send == nil || m.send.Due == 0 {
			continue
		}
		for _, d := range m.deliveries {
			v.expect(d.End >= m.send.Due-rounding, "%s was received %v before its due time", m.id, m.send.Due-d.End)
		}
		for _, stored := range m.stored {
			v.expect(stored.Stored >= m.send.Due-rounding, "%s entered its queue %v before its due time", m.id, m.send.Due-stored.Stored)
		}
	}
}
