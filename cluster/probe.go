package cluster

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tminusmq/tminus/cluster/internal/clock"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
)

const (
	probeTimeout   = time.Second
	maxReportBytes = 64 << 10
)

// report is a node's answer to a probe.
type report struct {
	NodeID        string `json:"nodeId"`
	ClusterID     string `json:"clusterId"`
	BrokerName    string `json:"brokerName"`
	ClientAddress string `json:"clientAddress"`
	PeerAddress   string `json:"peerAddress"`
	Bootstrapper  string `json:"founder"`

	Release        string          `json:"release"`
	LowestVersion  command.Version `json:"lowestVersion"`
	HighestVersion command.Version `json:"highestVersion"`
	ActiveVersion  command.Version `json:"activeVersion"`
	Hashes         []fsm.Hash      `json:"hashes"`

	Serving      bool   `json:"serving"`
	Draining     bool   `json:"draining"`
	AppliedIndex uint64 `json:"appliedIndex"`

	FreeBytes    int64             `json:"freeBytes"`
	UsedBytes    int64             `json:"usedBytes"`
	ReserveBytes int64             `json:"reserveBytes"`
	CanFree      bool              `json:"canFree"`
	FileSettings []command.Setting `json:"fileSettings"`

	Wall         time.Time `json:"wall"`
	Agreed       time.Time `json:"agreed"`
	ClockTrusted bool      `json:"clockTrusted"`

	asked, answered time.Time // by the asker's monotonic clock
}

func (r report) sample() clock.Sample {
	return clock.Sample{Wall: r.Wall, Agreed: r.Agreed, Asked: r.asked, Answered: r.answered}
}

func (n *Node) report() report {
	// In this order, the disk's figures include whatever CanFree no longer waits for.
	applied, canFree := n.raft.State().View().Progress().AppliedIndex, n.raft.State().View().CanFree()
	disk, _ := vfs.Default.GetDiskUsage(n.config.Dir) // a disk that cannot say has no room
	return report{
		NodeID:         n.raft.ID(),
		ClusterID:      n.raft.ClusterID(),
		BrokerName:     n.config.BrokerName,
		ClientAddress:  n.config.Advertise.At(PortClient),
		PeerAddress:    n.config.AdvertisePeer.At(PortPeer),
		Bootstrapper:   *n.bootstrapper.Load(),
		Release:        n.config.Release,
		LowestVersion:  command.LowestVersion,
		HighestVersion: command.HighestVersion,
		ActiveVersion:  n.raft.State().Version(),
		Hashes:         n.raft.State().View().Hashes(),
		Serving:        n.servesAndCommits(),
		Draining:       n.Draining(),
		AppliedIndex:   applied,
		CanFree:        canFree,
		FreeBytes:      int64(disk.AvailBytes),
		UsedBytes:      int64(disk.UsedBytes),
		ReserveBytes:   n.config.DiskReserveBytes,
		FileSettings:   n.config.FileSettings,
		Wall:           wallClock().Round(0),
		Agreed:         n.clock.Now(),
		ClockTrusted:   n.clock.Trusted(),
	}
}

func (n *Node) answerProbes(ctx context.Context) {
	listener := n.raft.Listener(raftnode.ServiceProbe)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		// A report fits the socket's buffer. If it is lost, the asker asks again.
		_ = conn.SetWriteDeadline(time.Now().Add(probeTimeout))
		_ = json.NewEncoder(conn).Encode(n.report())
		_ = conn.Close()
	}
}

// probe asks whichever node is at a peer's address for its report.
func (n *Node) probe(ctx context.Context, peer raftnode.Member) (r report, err error) {
	r.asked = time.Now()
	conn, err := n.raft.Dial(ctx, raftnode.ServiceProbe, peer)
	if err != nil {
		return r, err
	}
	defer conn.Close() //nolint:errcheck // it was only read
	if err = conn.SetReadDeadline(time.Now().Add(probeTimeout)); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxReportBytes)).Decode(&r)
	}
	r.answered = time.Now()
	return r, err
}

// probeAll probes peers at once. A peer that does not answer has a zero report.
func (n *Node) probeAll(ctx context.Context, peers []raftnode.Member) []report {
	reports := make([]report, len(peers))
	var probes sync.WaitGroup
	for i, peer := range peers {
		probes.Go(func() {
			if r, err := n.probe(ctx, peer); err == nil {
				reports[i] = r
			}
		})
	}
	probes.Wait()
	return reports
}
