package cluster

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/tminusmq/tminus/schedule"
)

func formatBytes(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// roomOf returns how much can be stored before sends are refused. Every voter
// keeps enough free to release what is pending, since that copies each message.
func (n *Node) roomOf(voting []report) int64 {
	room, pending := int64(math.MaxInt64), n.raft.State().View().Progress().PendingBytes
	for _, r := range voting {
		room = min(room, r.FreeBytes-r.ReserveBytes-pending)
	}
	return room
}

func (n *Node) checkRoom(voting []report) error {
	for i, r := range voting {
		if n.roomOf(voting[i:i+1]) >= 0 {
			continue
		}
		text := fmt.Sprintf("sends are refused because the disk of node %s is nearly full: it has %s free, "+
			"and needs %s for pending messages plus a reserve of %s (diskReserveBytes). Make room on that disk, "+
			"cancel pending messages, or lower fileReservedTime for topics that no group consumes.",
			r.NodeID, formatBytes(r.FreeBytes), formatBytes(n.raft.State().View().Progress().PendingBytes), formatBytes(r.ReserveBytes))
		if !r.CanFree {
			text += " A backup or a snapshot has links to the oldest segments, which free nothing until it ends."
		}
		return namedError{text, describeUnread(n.Unread())}
	}
	return nil
}

// checkFullness warns of a disk that is fuller than diskMaxUsedSpaceRatio.
func (n *Node) checkFullness(voting []report) error {
	if n.roomOf(voting) < 0 {
		return nil // the refusal of sends says more
	}
	for _, r := range voting {
		if percent := percentFull(r.UsedBytes, r.FreeBytes); percent > n.raft.State().View().DiskWarningPercent() {
			text := fmt.Sprintf("the disk of node %s is %d%% full, which is over diskMaxUsedSpaceRatio; sends are refused after %s more.",
				r.NodeID, percent, formatBytes(n.roomOf(voting)))
			return namedError{text, describeUnread(n.Unread())}
		}
	}
	return nil
}

// CheckRoom says why a send must be refused for lack of disk space, if it must.
func (n *Node) CheckRoom() error { return n.lastRound.Load().noRoom }

func (n *Node) voting() []report {
	voting, _ := n.lastRound.Load().ofVoters(n.raft.Members())
	return voting
}

// Room returns how many bytes can be stored before sends are refused, if any voter is in touch.
func (n *Node) Room() (bytes int64, known bool) {
	voting := n.voting()
	return max(n.roomOf(voting), 0), len(voting) > 0
}

// Disks returns those of the voters that answered the last probe.
func (n *Node) Disks() (disks []schedule.Disk) {
	for _, r := range n.voting() {
		disks = append(disks, schedule.Disk{
			UsedBytes: r.UsedBytes, FreeBytes: r.FreeBytes, ReserveBytes: r.ReserveBytes, CanFree: r.CanFree, AppliedIndex: r.AppliedIndex,
		})
	}
	return disks
}

// DiskPercent returns how full the fullest voter's disk is.
func (n *Node) DiskPercent() (fullest int) {
	for _, r := range n.voting() {
		fullest = max(fullest, percentFull(r.UsedBytes, r.FreeBytes))
	}
	return fullest
}

// percentFull rounds up, as df does.
func percentFull(used, free int64) int {
	usable := max(used+free, 1)
	return int((100*used + usable - 1) / usable)
}
