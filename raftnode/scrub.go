package raftnode

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/ctxtime"
)

const (
	// scrubBytesPerSecond reads a terabyte in a day and a half.
	scrubBytesPerSecond = 8 << 20
	scrubStepBytes      = 256 << 10

	// Between passes the scrub idles for scrubIdleFactor times as long as it worked,
	// within these bounds.
	scrubIdleFactor = 2
	minScrubIdle    = 5 * time.Second
	maxScrubIdle    = 24 * time.Hour
)

// scrub reads all that the node stores, over and over, so that damage is found
// while the other replicas still have the data.
func (n *Node) scrub(ctx context.Context) {
	for idle := minScrubIdle; ctxtime.Sleep(ctx, idle); {
		start := time.Now()
		err := n.scrubRaftLog(ctx)
		if err == nil {
			err = n.scrubIndex(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		n.damagedFile.set(err)
		if err == nil { // or else the index, which lists the records, cannot be trusted
			n.damagedRecord.set(n.scrubRecords(ctx))
		}
		n.counts.scrubbedAsOfMillis.Store(start.UnixMilli())
		idle = min(max(scrubIdleFactor*time.Since(start), minScrubIdle), maxScrubIdle)
	}
}

// paceScrub waits for as long as the scrub may take over so many bytes.
func (n *Node) paceScrub(ctx context.Context, bytes int64) bool {
	n.counts.scrubbedBytes.Add(bytes)
	return ctxtime.Sleep(ctx, time.Duration(float64(bytes)/scrubBytesPerSecond*float64(time.Second)))
}

func (n *Node) scrubRaftLog(ctx context.Context) error {
	last, err := n.dir.log.LastIndex() // a busy log grows faster than it is read
	for next := uint64(0); err == nil && next <= last; {
		var bytes int64
		next, bytes, err = n.dir.log.Scrub(next, scrubStepBytes)
		if bytes == 0 || !n.paceScrub(ctx, bytes) {
			break
		}
	}
	return err
}

// scrubIndex checks the files of the snapshot. The working index has links to
// them, and what it has besides is not used after a restart.
func (n *Node) scrubIndex(ctx context.Context) error {
	checkpoint := n.dir.snapshots.Newest().Checkpoint
	if checkpoint == nil {
		return nil
	}
	if err := n.dir.snapshots.VerifyManifest(); err != nil {
		return err
	}
	for _, f := range checkpoint.Files {
		bytes, err := n.scrubFile(f)
		if err != nil || !n.paceScrub(ctx, bytes) {
			return err
		}
	}
	return nil
}

// scrubFile checks a file if the newest snapshot still has it. To hold one snapshot
// for a whole pass would keep the space of all that retention removes meanwhile.
func (n *Node) scrubFile(f fsm.File) (readBytes int64, err error) {
	held := n.dir.snapshots.Hold()
	f, found := held.Checkpoint.Find(f.Name)
	if found {
		err = held.Checkpoint.VerifyFile(f)
	}
	if found && !f.IsSegment() {
		readBytes = f.Size
	}
	return readBytes, errors.Join(err, held.Close())
}

// scrubRecords returns what is wrong with the first record that it could not repair.
func (n *Node) scrubRecords(ctx context.Context) (unrepaired error) {
	end := n.state.View().Progress().LogEnd // a busy log grows faster than it is read
	for next := int64(0); next < end; {
		step, err := n.state.Scrub(next, scrubStepBytes)
		if step.Damage != nil {
			unrepaired = cmp.Or(unrepaired, step.Damage)
			n.damagedRecord.set(unrepaired)
			n.noteDamage(step.Damage)
		}
		if err != nil || step.CostBytes == 0 || !n.paceScrub(ctx, step.CostBytes) {
			break
		}
		next = step.Next
	}
	return unrepaired
}
