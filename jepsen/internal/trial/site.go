package trial

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/internal/variant"
	"github.com/tminusmq/tminus/jepsen/internal/nemesis"
	"github.com/tminusmq/tminus/jepsen/internal/workload"
)

// These sizes make a light load roll segments, take snapshots and trim the Raft
// log every few seconds, so a node that is away for long needs a snapshot.
const smallSizes = "mappedFileSizeCommitLog=1048576\nsnapshotIntervalBytes=524288\nraftTrailingBytes=131072"

// A full disk must raise no lasting warning, and a transaction must wait for its
// producer however long the faults keep them apart.
const patientSettings = "diskMaxUsedSpaceRatio=100\ntransactionTimeOut=500\ntransactionCheckInterval=500\ntransactionCheckMax=100000"

// retention outlasts [rig.WaitLimit], so consumers read each message before it goes.
const retention = 2 * time.Minute

const baseDiskBytes, diskBytesPerSecond = 512 << 20, 1 << 20

// site is a cluster on its machines: in a sandbox, one host and one disk for
// each node, and otherwise loopback and a plain directory.
type site struct {
	cluster   *rig.Cluster
	machines  []nemesis.Machine
	clientLog *os.File
	parts     []io.Closer // in the order they were made
}

// newSite lays a site out. The caller must close it, even after an error.
func newSite(plan Plan, levels workload.Levels, layOut func(rig.Options) (*rig.Cluster, error)) (s *site, err error) {
	s = &site{machines: make([]nemesis.Machine, plan.Nodes)}
	if err := os.MkdirAll(plan.Dir, 0o750); err != nil {
		return s, err
	}
	if s.clientLog, err = os.Create(filepath.Join(plan.Dir, "client.log")); err != nil {
		return s, err
	}
	s.parts = append(s.parts, s.clientLog)
	if sandbox.Available() == nil && !plan.onLoopback {
		if err := s.buildMachines(plan); err != nil {
			return s, err
		}
	}
	conf := []string{
		levels.Conf(), smallSizes, patientSettings,
		fmt.Sprint("diskReserveBytes=", nemesis.DiskReserveBytes), fmt.Sprintf("fileReservedTime=%.0fs", retention.Seconds()), plan.Conf,
	}
	s.cluster, err = layOut(rig.Options{
		Nodes: plan.Nodes, Binary: plan.Binary, Dir: plan.Dir, Conf: strings.Join(conf, "\n"),
		Customize: func(n *rig.Node) {
			m := &s.machines[n.Index]
			m.ClockFile = filepath.Join(filepath.Dir(n.LogPath), "skew")
			n.Env = append([]string{variant.ClockVariable + "=" + m.ClockFile}, plan.Env...)
			if m.Host != nil {
				n.Host, n.Wrapper, n.DataDir = m.Host.IP, m.Host.Command(), filepath.Join(m.Disk.Dir, "data")
			}
		},
	})
	return s, err
}

func (s *site) buildMachines(plan Plan) error {
	network, err := sandbox.NewNetwork()
	if err != nil {
		return err
	}
	s.parts = append(s.parts, network)
	for i := range s.machines {
		m, home := &s.machines[i], filepath.Join(plan.Dir, fmt.Sprint("n", i+1))
		if m.Disk, err = sandbox.NewDisk(filepath.Join(home, "disk"), baseDiskBytes+int64(plan.Duration.Seconds())*diskBytesPerSecond); err != nil {
			return err
		}
		s.parts = append(s.parts, m.Disk)
		if m.Host, err = network.AddHost(filepath.Join(home, "host")); err != nil {
			return err
		}
	}
	return nil
}

// sync makes the cluster's birth durable whatever the binary does, so that one
// that never syncs loses messages to a power loss, and not itself.
func (s *site) sync() error {
	var errs []error
	for _, m := range s.machines {
		if m.Disk != nil {
			errs = append(errs, m.Disk.Sync())
		}
	}
	return errors.Join(errs...)
}

func (s *site) close() error {
	if s.cluster != nil {
		_ = s.cluster.Close() // it would only repeat the crashes that the history has
	}
	var errs []error
	for _, part := range slices.Backward(s.parts) {
		errs = append(errs, part.Close())
	}
	return errors.Join(errs...)
}
