// Package system starts each of the systems that are compared, as three nodes
// on loopback, and says how a client gets the most out of it.
package system

import (
	"context"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Name names a system with one set of settings.
type Name string

// The systems.
const (
	Tminus        Name = "tminus"
	Release       Name = "release"
	RocketMQ      Name = "rocketmq"
	RocketMQAsync Name = "rocketmq-async"
	NATS          Name = "nats"
	NATSFsync     Name = "nats-fsync"
)

// System is one column of the comparison.
type System struct {
	Name  Name
	Label string
	Flush string // when a send is acknowledged, and when it reaches the disk

	// Only, if set, lists the workloads that can differ from those of a sibling.
	Only []load.Workload

	prepare func(context.Context, Tools) error
	start   func(ctx context.Context, tools Tools, dir string) (*Cluster, error)
}

const (
	tminusFlush  = "Acknowledges when a majority has fsynced the message."
	dledgerFlush = "Acknowledges when a majority has the message in its page cache. A thread flushes every 10 ms."
)

// All lists the systems in the order of the report.
var All = []System{
	{Name: Tminus, Label: "tminus", Flush: tminusFlush, prepare: buildTminus, start: startTminus},
	{Name: Release, Label: "tminus 1", Flush: tminusFlush, prepare: buildRelease, start: startRelease},
	{Name: RocketMQ, Label: "RocketMQ", Flush: dledgerFlush, prepare: buildRocketMQ, start: startRocketMQ(false)},
	{
		Name: RocketMQAsync, Label: "RocketMQ, async delivery", Flush: dledgerFlush, prepare: buildRocketMQ, start: startRocketMQ(true),
		// The setting reaches only the delivery of levels. Send sets the rate of BusyLateness.
		Only: []load.Workload{load.Send, load.Levels, load.Lateness, load.BusyLateness},
	},
	{
		Name: NATS, Label: "NATS", prepare: installNATS, start: startNATS(""),
		Flush: "Acknowledges when a majority has the message in its page cache. It fsyncs every 2 minutes.",
	},
	{
		Name: NATSFsync, Label: "NATS, fsync", prepare: installNATS, start: startNATS("sync_interval: always"),
		Flush: "With `sync_interval: always`, acknowledges when a majority has fsynced the message.",
	},
}

// Names lists the names of [All].
func Names() []string {
	names := make([]string, len(All))
	for i, s := range All {
		names[i] = string(s.Name)
	}
	return names
}

// Named returns the system of that name.
func Named(name string) (System, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return System{}, fmt.Errorf("%q is not a system; choose among %v", name, Names())
	}
	return All[i], nil
}

// Runs reports whether s is measured under w. NATS has timers and no levels.
func (s System) Runs(w load.Workload) bool {
	if s.Only != nil {
		return slices.Contains(s.Only, w)
	}
	return w != load.Levels || s.Name != NATS && s.Name != NATSFsync
}

// IsRocketMQ reports whether s runs on a JVM, and only in a private network namespace.
func (s System) IsRocketMQ() bool { return s.Name == RocketMQ || s.Name == RocketMQAsync }

// Prepare downloads and builds what s needs. It is the only step that uses the network.
func (s System) Prepare(ctx context.Context, tools Tools) error { return s.prepare(ctx, tools) }

// Start starts three nodes with their data under dir, and waits until they take
// sends. The caller stops them.
func (s System) Start(ctx context.Context, tools Tools, dir string) (*Cluster, error) {
	cluster, err := s.start(ctx, tools, dir)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", s.Name, err)
	}
	return cluster, nil
}

// Tools says where the programs are, and holds the settings that flags add.
type Tools struct {
	Root string // the repository
	Bin  string // takes what is built

	TminusBinary string // by default, a build of Root
	TminusConf   []string
	RocketMQConf []string
	Form         remoting.Form // of the headers that both of them are sent
}

// Cluster is a system while it runs.
type Cluster struct {
	Broker  load.Broker
	Version string

	// PIDs has the three nodes, and then RocketMQ's name server.
	PIDs []int
	// Leader returns the index in PIDs of the node that takes the sends. It is nil
	// where each topic has a leader of its own.
	Leader func(context.Context) (int, error)
	// Pausable says that the nodes can be frozen for some seconds without an election.
	Pausable bool

	Stop func() error
}
