package raftnode

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
)

func TestAnAppendIsSplitByBytes(t *testing.T) {
	request := raft.AppendEntriesRequest{PrevLogEntry: 10, PrevLogTerm: 1, LeaderCommitIndex: 14}
	for i, size := range []int{maxAppendBytes / 2, maxAppendBytes / 2, 4 * maxAppendBytes, 1, 1} {
		request.Entries = append(request.Entries, &raft.Log{Index: uint64(11 + i), Term: uint64(2 + i), Data: make([]byte, size)})
	}
	var parts []string
	for _, p := range splitAppend(&request) {
		parts = append(parts, fmt.Sprintf("after %d:%d, %d from %d, commit %d",
			p.PrevLogEntry, p.PrevLogTerm, len(p.Entries), p.Entries[0].Index, p.LeaderCommitIndex))
	}
	assert.Equal(t, []string{"after 10:1, 2 from 11, commit 12", "after 12:3, 1 from 13, commit 13", "after 13:4, 2 from 14, commit 14"}, parts)

	request.Entries, request.LeaderCommitIndex = nil, 10
	assert.Equal(t, []raft.AppendEntriesRequest{request}, splitAppend(&request))
}

// TestHealthOfALeaderWithOneFollowerLeft runs a minute, second by second, in which
// "dead" never answers.
func TestHealthOfALeaderWithOneFollowerLeft(t *testing.T) {
	members := []Member{{ID: "leader", Voter: true}, {ID: "dead", Voter: true}, {ID: "left", Voter: true}}
	for name, c := range map[string]struct {
		eachSecond   func(*follower, time.Time)
		cannotCommit string
	}{
		"one new entry trickles in": {func(f *follower, now time.Time) { f.received(1000, now) }, ""},
		"each attempt breaks at the same byte": {func(f *follower, now time.Time) {
			f.attempt(true)
			f.received(1000, now)
			f.failure = errors.New("reset")
		}, "left makes no progress"},
		"old entries arrive": {func(f *follower, now time.Time) {
			f.attempt(false)
			f.succeeded(now)
		}, "left is still catching up"},
	} {
		var fs followers
		now := time.Unix(1, 0)
		fs.begin("dead", 1, now)
		fs.begin("left", 1, now)
		fs.update("left", func(f *follower) { f.attempt(true) })
		assert.Zero(t, fs.health(1, "leader", members, now), name)
		for range 60 {
			now = now.Add(time.Second)
			fs.update("left", func(f *follower) { c.eachSecond(f, now) })
		}

		h := fs.health(1, "leader", members, now)
		assert.ErrorContains(t, h.Warning, "node dead has made no progress for 1m0s", name)
		if c.cannotCommit == "" {
			assert.NoError(t, h.CannotCommit, name)
		} else {
			assert.ErrorContains(t, h.CannotCommit, c.cannotCommit, name)
		}
		assert.Zero(t, fs.health(2, "leader", members, now), "%s: a new term starts afresh", name)
	}
}
