package nemesis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// DiskReserveBytes is what the stage's nodes must have as diskReserveBytes.
const DiskReserveBytes = 64 << 20

// probeTopic takes the nemesis's own sends, which are not in the history.
const probeTopic = "probe"

func losePower(torn bool) action {
	return func(ctx context.Context, s *strike) error {
		if err := s.killVictims(); err != nil {
			return err
		}
		var tear *rand.Rand
		if torn {
			tear = s.random
		}
		for _, n := range s.victims {
			if err := s.machine(n).Disk.LosePower(tear); err != nil {
				return err
			}
		}
		s.landed("an unsynced canary file was lost")
		return s.stayDown(ctx)
	}
}

// nearlyFillDisk must make the cluster refuse sends, and must end no node.
func nearlyFillDisk(ctx context.Context, s *strike) error {
	free, err := s.machine(s.victims[0]).Disk.Fill(DiskReserveBytes * 3 / 4)
	if err != nil {
		return err
	}
	err = rig.Until(ctx, func(ctx context.Context) error {
		_, err := rig.Call(ctx, s.leader.Addr(), rig.SendRequest(remoting.QueueHeader{Topic: probeTopic}, "probe", 0, []byte("any room?")))
		// The same code is given during an election, so the reason matters.
		refusal, ok := errors.AsType[*transport.ReplyError](err)
		if ok && refusal.Code == transport.ReplyUnavailable && strings.Contains(refusal.Remark, "nearly full") {
			s.landed("sends were refused: %s", refusal.Remark)
			return nil
		}
		return errors.Join(errors.New("sends are not refused"), err)
	})
	if err == nil {
		err = s.hold(ctx)
	}
	return errors.Join(err, free())
}

// fillDisk takes the last byte at a stroke, as another program might. The node
// may end over it, but must start again once there is room.
func fillDisk(ctx context.Context, s *strike) error {
	n := s.victims[0]
	disk := s.machine(n).Disk
	free, err := disk.Fill(0)
	if err != nil {
		return err
	}
	left, err := disk.FreeBytes()
	if left < DiskReserveBytes/4 {
		s.landed("%d bytes were left", left)
	}
	return errors.Join(err, s.hold(ctx), free(), n.Restart())
}

func failDisk(ctx context.Context, s *strike) error {
	n := s.victims[0]
	disk := s.machine(n).Disk
	if err := disk.Fail(); err != nil {
		return err
	}
	err := waitFailure(ctx, n)
	if err == nil {
		s.landed("it ended over I/O errors")
		err = s.outlive(ctx)
	}
	n.Kill()
	return errors.Join(err, disk.Remount(), n.Start())
}

func hangDisk(ctx context.Context, s *strike) error {
	n := s.victims[0]
	thaw, err := s.machine(n).Disk.Freeze()
	if err != nil {
		return err
	}
	s.landed("its disk was frozen")
	return errors.Join(s.outlive(ctx), thaw(), n.Restart())
}

// waitFailure waits until the node ends with a status other than 0.
func waitFailure(ctx context.Context, n *rig.Node) error {
	err := n.Wait(ctx)
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil
	}
	return errors.Join(fmt.Errorf("%s should have ended with an error", n), err)
}
