package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/clock"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/durable"
	"github.com/tminusmq/tminus/raftnode"
)

// checkClock says why this node's clock is not fit to lead by, if the voters that
// answered have shown that.
func (n *Node) checkClock(wall clock.Reading, voting []report, voters int) error {
	if voters == 0 {
		return nil
	}
	if !n.formed() {
		voters = max(voters, n.expected()) // a bootstrapper alone is no majority of anything
	}
	round := clock.Round{Own: wall, Quorum: voters/2 + 1, LogTime: n.raft.State().View().Progress().Time}
	for _, r := range voting {
		if r.NodeID != n.raft.ID() {
			round.Peers = append(round.Peers, r.sample())
		}
	}
	n.clock.Check(round)
	n.saveStep()

	if !n.clock.Trusted() && len(round.Peers) > 0 && len(round.Peers)+1 >= round.Quorum {
		return fmt.Errorf("this node's clock is not within %s of a majority's (it is %s from one peer's), "+
			"so the node will not serve as leader; check its time service",
			clock.Tolerance, wall.Wall.Round(0).Sub(round.Peers[0].Wall).Round(time.Millisecond))
	}
	return nil
}

// ClockStep returns how far most clocks have jumped ahead of the cluster's time,
// while that is being ignored, or else 0.
func (n *Node) ClockStep() time.Duration {
	step, _ := n.clock.Step()
	return step
}

func (n *Node) checkStep() error {
	step := n.ClockStep()
	if step == 0 {
		return nil
	}
	return fmt.Errorf("most nodes' clocks have jumped %s ahead; the cluster keeps counting from before, and its time is %s; "+
		"put the clocks right or, if they are right now, run tminus clock accept",
		step.Round(time.Second), n.Now().UTC().Format(time.RFC3339))
}

// ErrClocksDisagree is why [Node.AcceptClocks] may refuse.
var ErrClocksDisagree = clock.ErrDisagree

// AcceptClocks moves the cluster's time on to that of the clocks, if it is
// ignoring a step of theirs. That releases all that is due by then.
func (n *Node) AcceptClocks(term *raftnode.Term) error {
	// A leader whose own clock has not moved may go back to it before the entry is stamped.
	for step := n.ClockStep(); step > 0; {
		target := n.Now().Add(step - clock.Tolerance)
		if err := n.clock.Accept(); err != nil {
			return err
		}
		if _, err := term.Apply(&command.Barrier{}); err != nil {
			return err
		}
		if !n.raft.State().View().Progress().Time.Before(target) {
			return nil
		}
		<-n.lastRound.Load().outdated
		step = n.ClockStep()
	}
	return nil
}

// stepFile, in the data directory, remembers a step that is being ignored. After
// a restart of all nodes it would otherwise look like a long downtime.
const stepFile = "CLOCK-STEP"

type savedStep struct {
	Agreed time.Time     `json:"agreed"`
	Ahead  time.Duration `json:"aheadNanos"` // this node's wall clock, of that
}

// resumeStep goes on ignoring a step, unless the clock has since been put back.
func (n *Node) resumeStep() error {
	name := filepath.Join(n.config.Dir, stepFile)
	content, err := os.ReadFile(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved savedStep
	if err := json.Unmarshal(content, &saved); err != nil {
		return fmt.Errorf("%s: %w; if the clock is right, remove the file", name, err)
	}
	n.savedStep = saved.Ahead
	if now := wallClock().Add(-saved.Ahead); now.After(saved.Agreed.Add(-clock.Tolerance)) {
		n.clock.Resume(now)
	}
	return nil
}

// saveStep keeps the file up to date with the clock.
func (n *Node) saveStep() {
	step, ahead := n.clock.Step()
	if step == 0 && !n.clock.Trusted() {
		return // too few voters have answered to say
	}
	if ahead <= clock.MaxStep {
		ahead = 0
	}
	if (ahead - n.savedStep).Abs() <= clock.Tolerance {
		return
	}
	name := filepath.Join(n.config.Dir, stepFile)
	var err error
	if ahead == 0 {
		err = os.RemoveAll(name)
	} else {
		content, _ := json.Marshal(savedStep{n.Now(), ahead}) // the agreed time has a year of four digits
		err = durable.Replace(name, bytes.NewReader(content))
	}
	if err != nil {
		n.config.Logger.Warn("could not record a step of the clock; a restart may follow it", zap.Error(err))
		return
	}
	n.savedStep = ahead
}
