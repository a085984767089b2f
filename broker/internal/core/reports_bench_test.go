package core

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

// BenchmarkListTopics lists 5,000 topics that have a million pending messages.
func BenchmarkListTopics(b *testing.B) {
	const topics, each = 5000, 200
	broker := startBroker(b)
	messages := slices.Repeat([]command.Message{{Body: []byte("x"), Delay: command.Delay{After: time.Hour}}}, each)
	for i := range topics {
		_, err := broker.term.Apply(&command.Send{Queue: command.QueueID{Topic: fmt.Sprint("topic-", i)}, CreateQueues: 4, Messages: messages})
		require.NoError(b, err)
	}
	c := broker.connect()
	for b.Loop() {
		var pending int64
		for page := do(c, ReportTopics, ""); len(page) > 0; page = do(c, ReportTopics, page[len(page)-1].Name) {
			for _, t := range page {
				pending += t.Pending
			}
		}
		require.EqualValues(b, topics*each, pending)
	}
}
