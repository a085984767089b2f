package fsm

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

var (
	epoch      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	leaderHost = netip.MustParseAddrPort("10.0.0.1:9876")
)

// replica is a State on a real disk, with the Raft log that a node would have.
type replica struct {
	*State
	t          require.TestingT
	root       string
	log        []Committed
	checkpoint *Checkpoint
	version    command.Version // of the entries that do writes
}

// newReplica keeps its files under root. The caller must close it.
func newReplica(t require.TestingT, root string) *replica {
	r := &replica{t: t, root: root, version: command.HighestVersion}
	r.open()
	return r
}

func (r *replica) open() {
	var err error
	r.State, err = Open(filepath.Join(r.root, "state"), r.checkpoint, Options{Logger: zap.NewNop(), Fail: func(error) {}})
	require.NoError(r.t, err)
}

func (r *replica) close() { require.NoError(r.t, r.Close()) }

func encodeEntry(now time.Time, commands ...command.Command) []byte {
	return encodeEntryOf(command.HighestVersion, now, commands...)
}

func encodeEntryOf(v command.Version, now time.Time, commands ...command.Command) []byte {
	entry := command.Entry{Version: v, Time: now, Host: leaderHost}
	for _, cmd := range commands {
		entry.Commands = append(entry.Commands, command.Encode(cmd))
	}
	return entry.Encode()
}

// commit appends entries to the log, and applies them as one batch.
func (r *replica) commit(entries ...[]byte) [][]command.Result {
	from := len(r.log)
	for _, data := range entries {
		r.log = append(r.log, Committed{Index: uint64(len(r.log) + 1), Data: data})
	}
	results, err := r.Apply(r.log[from:])
	require.NoError(r.t, err)
	return results
}

func (r *replica) do(now time.Duration, cmd command.Command) command.Result {
	return r.commit(encodeEntryOf(r.version, epoch.Add(now), cmd))[0][0]
}

func (r *replica) takeCheckpoint() {
	dir, err := os.MkdirTemp(r.root, "checkpoint")
	require.NoError(r.t, err)
	r.checkpoint, err = r.Checkpoint(dir)
	require.NoError(r.t, err)
	require.NoError(r.t, r.checkpoint.Verify())
}

// restart goes back to the last checkpoint, and replays the whole log.
func (r *replica) restart() {
	r.close()
	r.open()
	r.replay()
}

func (r *replica) replay() {
	_, err := r.Apply(r.log)
	require.NoError(r.t, err)
}

func (r *replica) records(queue command.QueueID) []record.Record {
	var all []record.Record
	bounds, err := r.View().Bounds(queue)
	require.NoError(r.t, err)
	for next := bounds.Min; ; {
		page, err := r.View().Read(ReadRequest{Queue: queue, From: next, MaxMessages: 100, MaxBytes: 1 << 20})
		require.NoError(r.t, err)
		records, err := record.DecodeAll(page.Records)
		require.NoError(r.t, err)
		all, next = append(all, records...), page.Next
		if next == page.Max {
			return all
		}
	}
}

// contents returns the whole state as text: the index, the files of the commit
// log, and what is kept in memory.
func (r *replica) contents() []string {
	r.takeCheckpoint() // which removes the files that retention has passed
	st := r.store
	var lines []string
	require.NoError(r.t, store.Scan(st.Index, store.Span{}, func(k store.Key, value []byte) (bool, error) {
		lines = append(lines, fmt.Sprintf("%q=%q", []byte(k), value))
		return true, nil
	}))
	segments, err := filepath.Glob(filepath.Join(r.dir, store.LogDir, "*"))
	require.NoError(r.t, err)
	for _, name := range segments {
		content, err := os.ReadFile(name)
		require.NoError(r.t, err)
		lines = append(lines, fmt.Sprintf("%s %x", filepath.Base(name), sha256.Sum256(content)))
	}
	return append(lines, describeTables(&st.Tables)...)
}

func describeTables(t *store.Tables) (lines []string) {
	for _, topic := range t.Topics.All() {
		lines = append(lines, fmt.Sprint(*topic, *t.TopicsByID.Get(topic.ID)))
	}
	for topic, groups := range t.Subscribers.All() {
		lines = append(lines, fmt.Sprint(topic, maps.Collect(groups.All())))
	}
	slices.Sort(lines)
	return append(lines, fmt.Sprint(t.Progress, t.Control, t.Settings, *t.Tallies, t.VersionState, t.TopicsByID.Len(), t.Schedules, string(t.ScheduleHead),
		maps.Collect(t.Bounds.All()), maps.Collect(t.TimerHeads.All()), maps.Collect(t.Members.All()), maps.Collect(t.Kept.All()), maps.Collect(t.Cursors.All()),
		maps.Collect(t.TopicTallies.All())))
}
