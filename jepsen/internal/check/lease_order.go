package check

import (
	"cmp"
	"slices"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// checkFIFO knows that one message is earlier than another only if its send was
// done before the other's began. It may then be ahead in the same reply, or else
// must be finished. That takes the dead letters, so polls after their reading are left out.
func checkFIFO(s *leaseSubject, v *Verdict) {
	waiting := make(map[string][]*message) // by message group, in the order of their sends
	for _, m := range s.messages {
		if m.send != nil && m.send.MessageGroup != "" && m.send.Outcome == history.Done {
			waiting[m.send.MessageGroup] = append(waiting[m.send.MessageGroup], m)
		}
	}
	for _, receive := range slices.SortedFunc(slices.Values(s.Receives), func(a, b history.Receive) int { return cmp.Compare(a.End, b.End) }) {
		if receive.End > s.final.At {
			return
		}
		for i, d := range receive.Deliveries {
			send := s.byID[d.ID].send
			if send == nil || send.MessageGroup == "" {
				continue
			}
			queue := waiting[send.MessageGroup]
			for len(queue) > 0 && queue[0].mayBeFinished(receive.End) {
				queue = queue[1:]
			}
			waiting[send.MessageGroup] = queue

			overtaken := firstOvertaken(queue, send, receive.End, receive.Deliveries[:i])
			v.expect(overtaken == "", "%s was received at %v ahead of %s", d.ID, receive.End, overtaken)
		}
	}
}

// firstOvertaken returns the id of a message that should have come before the one of a send, or "".
func firstOvertaken(queue []*message, send *history.LeaseSend, at history.Time, ahead []history.Delivery) string {
	for _, m := range queue {
		if m.send.End >= send.Start {
			break
		}
		isAhead := slices.ContainsFunc(ahead, func(d history.Delivery) bool { return d.ID == m.id })
		if !isAhead && !m.mayBeFinished(at) {
			return m.id
		}
	}
	return ""
}
