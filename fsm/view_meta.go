package fsm

import (
	"cmp"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Access returns whether the group is locked. [State.WatchUsers] tells of a change.
func (v *View) Access() (command.Access, error) {
	return read(v, func(st *store.ReadState) (command.Access, error) { return meta.ReadAccess(st.Index) })
}

// FormedAs returns the cluster id of the last [command.Form], or "" before the first.
func (v *View) FormedAs() string {
	return v.own.FormedAs
}

// Settings returns every setting as it is in force, and as the configuration
// file last had it.
func (v *View) Settings() (inForce, lastFile []command.Setting) {
	return command.Overlay(command.DefaultSettings(), v.own.Values), command.Overlay(command.DefaultSettings(), v.own.FileValues)
}

// Retired reports whether a [command.Retire] has named the node.
func (v *View) Retired(nodeID string) bool {
	return slices.Contains(v.own.Retired, nodeID)
}

// Hash is the running hash after one entry.
type Hash struct {
	Index uint64 `json:"index"`
	Sum   uint64 `json:"sum"`
}

// Hashes returns the running hash at some recent entries, and last the present one.
func (v *View) Hashes() (hashes []Hash) {
	for _, recent := range v.own.RecentHashes {
		hashes = append(hashes, Hash(recent))
	}
	return append(hashes, Hash{v.own.Applied, v.own.Hash})
}

// BrokerState returns the group's place among the others.
func (v *View) BrokerState() command.BrokerState {
	brokerState := v.own.BrokerState
	brokerState.Mode = cmp.Or(brokerState.Mode, transport.ModeWritable)
	return brokerState
}

// SlowGroupLimit returns how many bytes a group may fall behind the end of the
// log before it is switched off, and whether any group is to be.
func (v *View) SlowGroupLimit() (bytes int64, enforced bool) {
	return v.own.Settings.SlowBytes, v.own.Settings.StopSlowGroups
}

// LevelTable returns the delay of each level, as messageDelayLevel spells it.
func (v *View) LevelTable() []string { return v.own.Settings.LevelTable() }

// Progress says how far a replica has come.
type Progress struct {
	AppliedIndex uint64
	LogStart     int64     // before this position there are only the records that retention has kept
	LogEnd       int64     // the position of the next record
	Time         time.Time // the log's time
	PendingBytes int64     // what releasing every delayed message would append
	Topics       int

	// IndexWrites counts the keys set or deleted since Open or Restore. It is a
	// measure of this replica's work, and no part of the state.
	IndexWrites int64

	// Droppable says that the next checkpoint will remove a segment's file.
	Droppable bool
}

// Progress returns how far this replica has come.
func (v *View) Progress() Progress {
	st := v.own
	return Progress{
		AppliedIndex: st.Applied, LogStart: st.LogStart, LogEnd: st.LogEnd, Time: nanos.Time(st.Now),
		PendingBytes: st.PendingBytes, Topics: st.Topics.Len(), IndexWrites: st.IndexWrites,
		Droppable: st.Droppable(),
	}
}

// Traffic returns the counts of messages in and out.
func (v *View) Traffic() (command.Traffic, error) {
	return read(v, meta.ReadTraffic)
}

// Users returns every user, with its secret, sorted by name.
func (v *View) Users() ([]transport.User, error) {
	return read(v, func(st *store.ReadState) ([]transport.User, error) { return meta.ReadUsers(st.Index) })
}

// UserRecords returns what other Raft groups need to know of the users, as of one moment.
func (v *View) UserRecords() (access command.Access, records []command.UserRecord, err error) {
	records, err = read(v, func(st *store.ReadState) (_ []command.UserRecord, err error) {
		if access, err = meta.ReadAccess(st.Index); err != nil {
			return nil, err
		}
		return meta.ReadUserRecords(st.Index)
	})
	return access, records, err
}

// VersionLimit returns the version at which an operator holds the cluster, or 0.
func (v *View) VersionLimit() command.Version {
	return v.own.Settings.MaxVersion
}
