package nemesis

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
)

// injury is a harmed file, and how its node stood before.
type injury struct {
	node     *rig.Node
	path     string
	nodeID   string
	logBytes int
	at       time.Time // when the harm was done
}

// awaitRepair requires the node to get over an injury with no help, so that
// "tminus verify" finds no fault with it. It leaves the node running.
func (s *strike) awaitRepair(ctx context.Context, i *injury) error {
	n := i.node
	file, _ := filepath.Rel(n.DataDir, i.path) // it is a match under that directory
	var refilled bool
	err := rig.Until(ctx, func(ctx context.Context) (err error) {
		refilled, err = s.isRepaired(ctx, i)
		return err
	})
	log := n.Log()[i.logBytes:]
	name := filepath.Base(i.path)
	table, isTable := strings.CutSuffix(name, ".sst") // Pebble may give only a table's number
	named := strings.Contains(log, name) || isTable && strings.Contains(log, "file "+table)
	switch {
	case !n.Running() && named && strings.Contains(log, "a newer release"):
		// A flipped bit can make a version number that no release has yet. The node
		// cannot know that, and must leave such data alone.
		s.landed("%s was harmed, and the node took it for a newer release's", file)
		return errors.Join(n.Wipe(), n.Start())
	case err != nil:
		return err
	case refilled && !named:
		return fmt.Errorf("%s has a new id, and does not name %s:\n%s", n, file, n.LogTail(20))
	case refilled:
		s.landed("%s was harmed, and the node was refilled", file)
	case strings.Contains(log, "repaired a damaged record"):
		s.landed("%s was harmed, and the node repaired its records", file)
	default:
		s.landed("%s was harmed, and the node did without or rebuilt it", file)
	}

	if err := n.Stop(ctx); err != nil {
		return err
	}
	if report, err := exec.CommandContext(ctx, n.Binary, "verify", "--data", n.DataDir).CombinedOutput(); err != nil {
		return fmt.Errorf("%s was harmed, and is not repaired: %s", file, report)
	}
	return n.Start()
}

// isRepaired fails until the node is caught up, and has been either refilled or
// scrubbed without a complaint.
func (s *strike) isRepaired(ctx context.Context, i *injury) (refilled bool, _ error) {
	n := i.node
	if !n.Running() {
		return false, fmt.Errorf("%w: %s has ended; its log ends:\n%s", rig.ErrHopeless, n, n.LogTail(5))
	}
	status, err := n.Status(ctx)
	if err != nil {
		return false, err
	}
	if refilled = status.NodeID != i.nodeID; refilled {
		return true, s.waitWhole(ctx)
	}
	scrubbed, scrubbedErr := n.Metric(ctx, "tminus_scrub_last_pass_start_timestamp_seconds")
	damaged, damagedErr := n.Metric(ctx, "tminus_damaged")
	if err := errors.Join(scrubbedErr, damagedErr); err != nil {
		return false, err
	}
	if time.UnixMilli(int64(1000*scrubbed)).Before(i.at) || damaged > 0 {
		return false, fmt.Errorf("%s has had no clean pass of its scrub since, and warns %q", n, status.Warnings)
	}
	return false, s.waitWhole(ctx)
}
