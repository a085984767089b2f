package nemesis

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tminusmq/tminus/jepsen/internal/rig"
)

// injury is a harmed file, and how its node stood before.
type injury struct {
	node     *rig.Node
	path     string
	nodeID   string
	logBytes int

	// scrubbedAt is the count of the scrub's passes at which one has begun after the harm.
	scrubbedAt float64
}

func (i *injury) logSince() string { return i.node.Log()[i.logBytes:] }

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
	log := i.logSince()
	named := strings.Contains(log, filepath.Base(i.path))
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
	if strings.Contains(i.logSince(), "starts again") {
		i.scrubbedAt = 1
	}
	passes, passesErr := n.Metric(ctx, "tminus_scrub_passes_total")
	damaged, damagedErr := n.Metric(ctx, "tminus_damaged")
	if err := errors.Join(passesErr, damagedErr); err != nil {
		return false, err
	}
	if passes < i.scrubbedAt || damaged > 0 {
		return false, fmt.Errorf("%s has scrubbed %v of %v times, and warns %q", n, passes, i.scrubbedAt, status.Warnings)
	}
	return false, s.waitWhole(ctx)
}
