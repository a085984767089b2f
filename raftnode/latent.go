package raftnode

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/damage"
)

// Damage that the scrub, a backup or a transfer finds is latent: nothing that the
// node does has needed that data yet. To stop at once could cost the group its
// majority, so the node warns, and stops only when the others can do without it.

const (
	latentPollInterval = 500 * time.Millisecond
	soundCallTimeout   = 2 * time.Second
)

// problem holds an error, or nil.
type problem struct{ err atomic.Pointer[error] }

func (p *problem) set(err error) { p.err.Store(&err) }

func (p *problem) get() error {
	if err := p.err.Load(); err != nil {
		return *err
	}
	return nil
}

// noteDamage records the outcome of a check. It is kept until a pass of the scrub
// finds nothing.
func (n *Node) noteDamage(err error) {
	if _, ofRecord := errors.AsType[*commitlog.DamagedRecordError](err); ofRecord {
		n.damagedRecord.set(err)
	} else if damage.Is(err) {
		n.damagedFile.set(err)
	}
}

func (n *Node) damageWarning() (warning error) {
	if err := n.damagedFile.get(); damage.Is(err) {
		warning = fmt.Errorf("%w; this node will be refilled as soon as a majority of the other voters is healthy "+
			"(a node without peers needs tminus restore)", err)
	} else if err != nil {
		warning = fmt.Errorf("the scrub cannot read this node's data: %w; check the disk", err)
	}
	if err := n.damagedRecord.get(); err != nil {
		warning = joinProblems(warning, fmt.Errorf("a record cannot be served: %w; check the disk, and start any peer that is down", err))
	}
	return warning
}

// verifyForBackup repairs what it can, so that a backup never holds damage.
func (n *Node) verifyForBackup(c *fsm.Checkpoint) error {
	err := c.VerifyFiles()
	if err == nil {
		err = c.VerifyRecords(&n.repairer, nil)
	}
	n.noteDamage(err)
	return err
}

// actOnLatentDamage stops the node for a refill when that is safe.
func (n *Node) actOnLatentDamage(ctx context.Context) {
	for ctxtime.Sleep(ctx, latentPollInterval) {
		err := n.damagedFile.get()
		if !damage.Is(err) {
			continue
		}
		sound, quorum := n.soundVoters(ctx)
		term := n.Leadership().Term
		switch {
		case len(sound) >= quorum:
			n.fail(err)
		case len(sound) > 0 && term != nil:
			term.HandOver(sound[0]) // a follower may need a snapshot, and this node's is no good
		}
	}
}

// soundVoters returns the other voters that run and know of no damaged file.
// Each node notes its own damage before it asks, so two that find some at the same
// moment do not count on each other.
func (n *Node) soundVoters(ctx context.Context) (sound []Member, quorum int) {
	voters := 0
	for _, m := range n.Members() {
		if !m.Voter {
			continue
		}
		voters++
		if m.ID == n.ID() {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, soundCallTimeout)
		isSound, err := call[bool](asking, n, serviceSound, m, true)
		cancel()
		if err == nil && isSound {
			sound = append(sound, m)
		}
	}
	return sound, voters/2 + 1
}

func (n *Node) answerSound(bool) (bool, error) { return n.damagedFile.get() == nil, nil }
