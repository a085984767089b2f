package cluster

import (
	"fmt"

	"github.com/tminusmq/tminus/schedule"
)

const mib = 1 << 20

// checkRoom keeps enough free on every voter to release what is pending, since
// that copies each message, and nothing pending is ever deleted to make room.
func (n *Node) checkRoom(voting []report) error {
	pending := n.raft.State().Progress().PendingBytes
	for _, r := range voting {
		if r.FreeBytes < pending+r.ReserveBytes {
			return fmt.Errorf("sends are refused because the disk of node %s is nearly full: it has %d MiB free, "+
				"and needs %d MiB for pending messages plus a reserve of %d MiB (diskReserveBytes)",
				r.NodeID, r.FreeBytes/mib, pending/mib, r.ReserveBytes/mib)
		}
	}
	return nil
}

// CheckRoom says why a send must be refused for lack of disk space, if it must.
func (n *Node) CheckRoom() error { return n.survey.Load().noRoom }

// Disks returns those of the voters that answered the last probe.
func (n *Node) Disks() (disks []schedule.Disk) {
	voting, _ := n.survey.Load().ofVoters(n.raft.Members())
	for _, r := range voting {
		disks = append(disks, schedule.Disk{
			UsedBytes: r.UsedBytes, FreeBytes: r.FreeBytes, ReserveBytes: r.ReserveBytes, CanFree: r.CanFree, AppliedIndex: r.AppliedIndex,
		})
	}
	return disks
}

// DiskPercent returns how full the fullest voter's disk is, rounded up as by df.
func (n *Node) DiskPercent() (fullest int) {
	for _, disk := range n.Disks() {
		fullest = max(fullest, percentFull(disk.UsedBytes, disk.FreeBytes))
	}
	return fullest
}

func percentFull(used, free int64) int {
	usable := max(used+free, 1)
	return int((100*used + usable - 1) / usable)
}
