package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

func TestASearchHasEachMessageOnceWhateverEndsBetweenItsPages(t *testing.T) {
	r := openReplica(t)
	var want []int64
	var parked []string
	for i := range 60 {
		receipt := r.send(0, keyed("k", time.Duration(i%4)*time.Hour))
		want = append(want, receipt.Positions[0])
		if i%4 == 3 {
			parked = append(parked, record.MessageID(receipt.Host, receipt.Positions[0]))
		}
	}
	cancel := func() {
		require.Equal(t, 1, r.do(0, &command.Amend{Topic: orders.Topic, Selector: command.Selector{ID: parked[0]}, Cancel: true}).AmendResult.Changed)
		parked = parked[1:]
	}
	fire := func(count int) {
		r.do(2*time.Hour, &command.Fire{Topic: orders.Topic, Quota: command.Quota{Messages: count, Bytes: 1 << 20}})
	}
	cancel()
	cancel()
	fire(5)

	var got []int64
	for next := new(SearchCursor); next != nil; {
		page, following, err := r.View().Search([]string{"missing", orders.Topic}, "k", *next, 7)
		require.NoError(t, err)
		for _, trace := range page {
			got = append(got, trace.ID)
		}
		next = following
		cancel()
		fire(3)
		r.send(2*time.Hour, keyed("k", 0))
	}
	assert.ElementsMatch(t, want, got)
}
