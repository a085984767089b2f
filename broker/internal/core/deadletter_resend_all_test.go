package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

func TestTheCountOfDeadLettersFallsAsTheyAreSentAgainOrDeleted(t *testing.T) {
	const letters, topic = 600, transport.DeadLetterPrefix + "billing" // more than one step takes
	c := startBroker(t).connect()
	do(c, PutGroup, GroupConfig{Name: "billing", Enabled: true})
	for range letters {
		do(c, Send, messageTo(topic))
	}
	counts := func() []int64 {
		g := do(c, ReportGroup, "billing")
		return []int64{g.DeadLetters, g.Resent}
	}
	newest := do(c, ListDeadLetters, DeadLettersRequest{Group: "billing"}).Letters
	letter := func(i int) DeadLetterRequest { return DeadLetterRequest{Group: "billing", ID: newest[i].OffsetID} }
	assert.True(t, do(c, Resend, letter(0)))
	assert.False(t, do(c, Resend, letter(0)))
	assert.True(t, do(c, Resend, letter(1)))
	assert.Equal(t, []int64{letters - 2, 2}, counts())
	do(c, DeleteDeadLetters, DeleteLettersRequest{DeadLetterRequest: letter(1)})
	do(c, DeleteDeadLetters, DeleteLettersRequest{DeadLetterRequest: letter(2)})
	assert.Equal(t, []int64{letters - 3, 1}, counts())

	sent := 0
	for next := (&ResendAllRequest{Group: "billing"}); next != nil; {
		step := do(c, ResendAll, *next)
		sent, next = sent+step.Sent, step.Next
	}
	require.Equal(t, letters-3, sent)
	assert.Equal(t, []int64{0, letters - 2}, counts())
	assert.EqualValues(t, letters-1, do(c, ReportTopic, transport.RetryPrefix+"billing").Messages)
	assert.Equal(t, ResendAllReply{}, do(c, ResendAll, ResendAllRequest{Group: "billing"}))
	refused(c, ResendAll, ResendAllRequest{Group: "nobody"}, transport.ReplyNoGroup, "nobody")
}
