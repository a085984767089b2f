package merge

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// topicList is one topic's pending messages, of which head is the next.
type topicList struct {
	head transport.PendingMessage
	next func() (transport.PendingMessage, error, bool)
}

func latestFirst(a, b topicList) int {
	return cmp.Or(b.head.Due.Compare(a.head.Due), strings.Compare(b.head.Topic, a.head.Topic))
}

// PendingOfTopics yields the pending messages of some topics in order of due time, given a list
// for each. It leaves out retries and topics that have gone, and ends after yielding an error.
func PendingOfTopics(topics []transport.TopicReport, list func(topic string) iter.Seq2[transport.PendingMessage, error]) iter.Seq2[transport.PendingMessage, error] {
	return func(yield func(transport.PendingMessage, error) bool) {
		var open []topicList // sorted by latestFirst
		advance := func(l topicList) bool {
			head, err, more := l.next()
			switch {
			case !more || errors.Is(err, outcome.ErrNotFound):
			case err != nil:
				yield(head, err)
				return false
			default:
				l.head = head
				i, _ := slices.BinarySearchFunc(open, l, latestFirst)
				open = slices.Insert(open, i, l)
			}
			return true
		}
		for _, t := range topics {
			if t.NextDue.IsZero() || strings.HasPrefix(t.Name, transport.RetryPrefix) {
				continue
			}
			next, stop := iter.Pull2(list(t.Name))
			defer stop()
			if !advance(topicList{next: next}) {
				return
			}
		}
		for len(open) > 0 {
			first := open[len(open)-1]
			open = open[:len(open)-1]
			if !yield(first.head, nil) || !advance(first) {
				return
			}
		}
	}
}
