package nemesis

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
)

// killVictims fails if one of them had ended already, which a restart would hide.
func (s *strike) killVictims() error {
	for _, n := range s.victims {
		if !n.Running() {
			return fmt.Errorf("%s has ended without cause; its log ends:\n%s", n, n.LogTail(5))
		}
	}
	rig.Kill(s.victims...)
	return nil
}

func (s *strike) startVictims() error {
	var errs []error
	for _, n := range s.victims {
		errs = append(errs, n.Start())
	}
	return errors.Join(errs...)
}

// stayDown holds while the victims are down, and starts them again.
func (s *strike) stayDown(ctx context.Context) error {
	return errors.Join(s.outlive(ctx), s.startVictims())
}

func kill(ctx context.Context, s *strike) error {
	if err := s.killVictims(); err != nil {
		return err
	}
	s.landed("killed while running")
	return s.stayDown(ctx)
}

func stop(ctx context.Context, s *strike) error {
	var errs []error
	for _, n := range s.victims {
		errs = append(errs, n.Signal(syscall.SIGTERM))
	}
	for _, n := range s.victims {
		errs = append(errs, n.Wait(ctx))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.landed("ended with status 0")
	return s.stayDown(ctx)
}

func pause(ctx context.Context, s *strike) error {
	n := s.victims[0]
	if err := n.Pause(); err != nil {
		return err
	}
	s.landed("paused")
	return errors.Join(s.outlive(ctx), n.Resume())
}

// killInRecovery kills a node again and again while it rebuilds its state.
func killInRecovery(ctx context.Context, s *strike) error {
	const wanted, longestWait = 3, 40 * time.Millisecond
	n := s.victims[0]
	if err := s.killVictims(); err != nil {
		return err
	}
	landed := 0
	err := rig.Until(ctx, func(ctx context.Context) error {
		// The node clears state/ first, so the marker's end is the recovery's start.
		marker := filepath.Join(n.DataDir, "state", "marker")
		if err := errors.Join(os.MkdirAll(filepath.Dir(marker), 0o750), os.WriteFile(marker, nil, 0o600), n.Start()); err != nil {
			return err
		}
		defer n.Kill()
		if err := watch(ctx, n, func() bool { return !exists(marker) }); err != nil {
			return err
		}
		time.Sleep(between(s.random, 0, longestWait))
		probe, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
		defer cancel()
		if status, err := n.Status(probe); err != nil || !status.Ready {
			landed++
		}
		if landed < wanted {
			return fmt.Errorf("only %d kills came before the node was ready", landed)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.landed("killed %d times between clearing state/ and being ready", landed)
	return s.stayDown(ctx)
}

// killInSnapshot kills a node while it has a snapshot half made.
func killInSnapshot(ctx context.Context, s *strike) error {
	n := s.victims[0]
	err := rig.Until(ctx, func(ctx context.Context) error {
		// Neither what an earlier attempt left counts, nor a finished snapshot
		// that has been renamed on its way out.
		known := filesLike(n, "snapshots/*")
		unfinished := func() bool {
			known = append(known, without(filesLike(n, finishedSnapshots), known)...)
			return slices.ContainsFunc(without(filesLike(n, "snapshots/*.tmp"), known), func(dir string) bool {
				return !slices.Contains(known, strings.TrimSuffix(dir, ".tmp"))
			})
		}
		if err := watch(ctx, n, unfinished); err != nil {
			return err
		}
		n.Kill()
		if !unfinished() {
			return errors.Join(errors.New("the snapshot was finished in time"), n.Start())
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.landed("it left a snapshot unfinished")
	return s.stayDown(ctx)
}

// watch waits for a state of a running node that may last only milliseconds.
func watch(ctx context.Context, n *rig.Node, reached func() bool) error {
	for !reached() {
		if !n.Running() {
			return fmt.Errorf("%w: %s has ended; its log ends:\n%s", rig.ErrHopeless, n, n.LogTail(5))
		}
		if err := sleep(ctx, 500*time.Microsecond); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
