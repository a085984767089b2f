package nemesis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/variant"
)

// stepClock moves a node's wall clock by whole hours, and later back.
func stepClock(hours time.Duration) action {
	return func(ctx context.Context, s *strike) error {
		n := s.victims[0]
		file := s.machine(n).ClockFile
		if err := variant.SetSkew(file, hours*time.Hour); err != nil {
			return err
		}
		err := rig.Until(ctx, func(ctx context.Context) error {
			status, err := n.Status(ctx)
			for _, warning := range status.Warnings {
				if strings.Contains(warning, "clock") {
					s.landed("it warned: %s", warning)
					return nil
				}
			}
			return errors.Join(fmt.Errorf("%s does not warn of its clock", n), err)
		})
		if err == nil {
			err = s.outlive(ctx)
		}
		return errors.Join(err, variant.SetSkew(file, 0))
	}
}
