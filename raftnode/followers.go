package raftnode

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	// stallTime is how long a follower may make no progress before it is reported.
	// It is past rpcTimeout, so that one call may fail and the report can say why.
	stallTime = rpcTimeout + 2*time.Second

	// catchUpGrace is how long a follower counts towards a majority while all that
	// it receives was committed already, so that no new entry gains by it.
	catchUpGrace = 30 * time.Second

	// maxBrokenTransfers is how many transfers of a snapshot may fail in a row before
	// that is reported, although each looked like progress.
	maxBrokenTransfers = 3
)

// followers is the leader's record of each follower's progress. Raft's own counts
// heartbeats, which may pass where no entry does.
type followers struct {
	mu   sync.Mutex
	term uint64
	byID map[string]*follower
}

// follower is how replication to one node goes. An idle leader sends empty
// appends all the time, so a healthy follower always has recent progress.
type follower struct {
	progressedAt time.Time // when it last got further
	caughtUpAt   time.Time // when it last did so with nothing committed left to receive
	failure      error     // of the last call, if none has succeeded since

	brokenTransfers int // in a row

	// Of the call that is under way:
	reachesCommit bool // it carries the last committed entry, or later ones
	bytes         int  // received in this attempt
	mostBytes     int  // received in the best attempt
}

// begin starts to track a follower, unless it is tracked in that term.
func (fs *followers) begin(id string, term uint64, now time.Time) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if term > fs.term {
		fs.term, fs.byID = term, make(map[string]*follower)
	}
	if term == fs.term && fs.byID[id] == nil {
		fs.byID[id] = &follower{progressedAt: now, caughtUpAt: now}
	}
}

func (fs *followers) update(id string, change func(*follower)) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.byID[id]; f != nil {
		change(f)
	}
}

func (f *follower) attempt(reachesCommit bool) { f.reachesCommit, f.bytes = reachesCommit, 0 }

// received counts only bytes past those of earlier attempts. A link that always
// breaks half way through an entry makes no progress.
func (f *follower) received(bytes int, now time.Time) {
	f.bytes += bytes
	if f.bytes > f.mostBytes {
		f.mostBytes = f.bytes
		f.progress(now)
	}
}

func (f *follower) succeeded(now time.Time) {
	f.failure, f.mostBytes, f.brokenTransfers = nil, 0, 0
	f.progress(now)
}

// transferred notes that the transfer of a snapshot has got further.
func (f *follower) transferred(now time.Time) { f.progressedAt = now }

func (f *follower) transferEnded(err error) {
	f.failure, f.mostBytes = err, 0
	f.brokenTransfers++
	if err == nil {
		f.brokenTransfers = 0
	}
}

func (f *follower) progress(now time.Time) {
	f.progressedAt = now
	if f.reachesCommit {
		f.caughtUpAt = now
	}
}

// health assesses the Raft group of a leader in some term.
func (fs *followers) health(term uint64, leaderID string, members []Member, now time.Time) (h Health) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	var voters int
	var missing []string // the voters that no new entry would reach
	for _, m := range members {
		if m.Voter {
			voters++
		}
		f := fs.byID[m.ID]
		if m.ID == leaderID || f == nil || term != fs.term {
			continue
		}
		stalled := now.Sub(f.progressedAt) > stallTime
		if stalled {
			h.Warning = joinProblems(h.Warning, f.describeStall(m, now))
		} else if f.brokenTransfers >= maxBrokenTransfers {
			h.Warning = joinProblems(h.Warning, fmt.Errorf("node %s has failed to take a snapshot %d times in a row: %w", m.ID, f.brokenTransfers, f.failure))
		}
		switch {
		case m.Voter && stalled:
			missing = append(missing, m.ID+" makes no progress")
		case m.Voter && now.Sub(f.caughtUpAt) > catchUpGrace:
			missing = append(missing, m.ID+" is still catching up")
		}
	}
	if len(missing) > 0 && voters-len(missing) <= voters/2 {
		h.CannotCommit = fmt.Errorf("the leader cannot commit, because new entries reach only %d of %d voters: %s",
			voters-len(missing), voters, strings.Join(missing, ", "))
	}
	return h
}

func (f *follower) describeStall(m Member, now time.Time) error {
	cause := ""
	if f.failure != nil {
		cause = fmt.Sprintf(" (%v)", f.failure)
	}
	return fmt.Errorf("replication to node %s has made no progress for %s%s; check that node, its disk and the network to %s",
		m.ID, now.Sub(f.progressedAt).Round(time.Second), cause, m.Address)
}
