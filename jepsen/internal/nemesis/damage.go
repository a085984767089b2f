package nemesis

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
)

// finishedSnapshots leaves out those that are being made or removed, whose names end in ".tmp".
const finishedSnapshots = "snapshots/*[0-9]"

var fileKinds = []struct{ name, pattern string }{
	{"format", "FORMAT"},
	{"raft-db", "raft.db"},
	{"raft-log", "raft.db-log/*"},
	{"manifest", finishedSnapshots + "/manifest.json"},
	{"snapshot-index", finishedSnapshots + "/index/*"},
	{"snapshot-segment", finishedSnapshots + "/commitlog/*"},
	{"state-index", "state/index/*"},
	{"state-segment", "state/commitlog/*"},
}

// harm changes a file that is not empty, in place, so its hard links share the harm.
type harm func(path string, random *rand.Rand) error

var harms = []struct {
	name string
	do   harm
}{
	{"flip", func(path string, random *rand.Rand) error { return flipBits(path, random, 0, 1+random.IntN(8)) }},
	{"truncate", truncate},
	{"remove", func(path string, _ *rand.Rand) error { return os.Remove(path) }},
}

// used returns a file's bytes without the zeroes that it has allocated ahead.
func used(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	return bytes.TrimRight(content, "\x00"), err
}

// flipBits flips a bit in each of count different bytes among the last
// tailBytes of the file, or anywhere if that is 0.
func flipBits(path string, random *rand.Rand, tailBytes, count int) error {
	content, err := used(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if tailBytes == 0 || tailBytes > len(content) {
		tailBytes = len(content)
	}
	flipped := make(map[int]bool)
	for err == nil && len(flipped) < min(count, tailBytes) {
		at := len(content) - 1 - random.IntN(tailBytes)
		flipped[at] = true
		_, err = file.WriteAt([]byte{content[at] ^ 1<<random.IntN(8)}, int64(at))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func truncate(path string, random *rand.Rand) error {
	content, err := used(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, int64(random.IntN(max(1, len(content)))))
}

// filesLike returns the node's files that match and are not empty.
func filesLike(n *rig.Node, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(n.DataDir, pattern)) // fails only on a bad pattern
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Size() == 0
	})
}

// damage harms one file of a stopped node, and starts the node.
func damage(pattern string, do harm) action {
	return func(ctx context.Context, s *strike) error {
		n := s.victims[0]
		var nodeID string
		err := rig.Until(ctx, func(ctx context.Context) error {
			status, err := n.Status(ctx)
			nodeID = status.NodeID
			if err == nil && len(filesLike(n, finishedSnapshots+"/manifest.json")) == 0 {
				err = errors.New("it has no snapshot yet")
			} else if err == nil && len(filesLike(n, pattern)) == 0 {
				err = fmt.Errorf("it has no file like %s yet", pattern)
			}
			return err
		})
		if err := errors.Join(err, s.killVictims()); err != nil {
			return err
		}
		paths := filesLike(n, pattern)
		if len(paths) == 0 {
			return fmt.Errorf("it has no file like %s", pattern)
		}
		i := &injury{node: n, path: paths[s.random.IntN(len(paths))], nodeID: nodeID, logBytes: len(n.Log()), at: time.Now()}
		if err := errors.Join(do(i.path, s.random), n.Start()); err != nil {
			return err
		}
		return errors.Join(s.hold(ctx), s.awaitRepair(ctx, i))
	}
}

// rot flips bits in the last tailBytes of a running node's file, or anywhere if that
// is 0. It takes the last file that matches, which is the newest.
func rot(pattern string, tailBytes int) action {
	const flips = 64
	return func(ctx context.Context, s *strike) error {
		n := s.victims[0]
		i := &injury{node: n, logBytes: len(n.Log())}
		err := rig.Until(ctx, func(ctx context.Context) error { // the node may remove a file at any time
			status, err := n.Status(ctx)
			if err != nil {
				return err
			}
			paths := filesLike(n, pattern)
			if len(paths) == 0 {
				return fmt.Errorf("it has no file like %s yet", pattern)
			}
			i.nodeID, i.path = status.NodeID, paths[len(paths)-1]
			return flipBits(i.path, s.random, tailBytes, flips)
		})
		if err != nil {
			return err
		}
		i.at = time.Now()
		return errors.Join(s.hold(ctx), s.awaitRepair(ctx, i))
	}
}

func wipe(ctx context.Context, s *strike) error {
	if err := errors.Join(s.killVictims(), s.victims[0].Wipe(), s.startVictims()); err != nil {
		return err
	}
	s.landed("its data directory was removed")
	return s.outlive(ctx)
}
