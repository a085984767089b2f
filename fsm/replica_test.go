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
	version    Version // of the entries that do writes
}

// newReplica keeps its files under root. The caller must close it.
func newReplica(t require.TestingT, root string) *replica {
	r := &replica{t: t, root: root, version: HighestVersion}
	r.open()
	return r
}

func (r *replica) open() {
	var err error
	r.State, err = Open(filepath.Join(r.root, "state"), r.checkpoint, Options{Logger: zap.NewNop(), Fail: func(error) {}})
	require.NoError(r.t, err)
}

func (r *replica) close() { require.NoError(r.t, r.Close()) }

func encodeEntry(now time.Time, commands ...Command) []byte {
	return encodeEntryOf(HighestVersion, now, commands...)
}

func encodeEntryOf(v Version, now time.Time, commands ...Command) []byte {
	entry := Entry{Version: v, Time: now, Host: leaderHost}
	for _, command := range commands {
		entry.Commands = append(entry.Commands, Encode(command))
	}
	return entry.Encode()
}

// commit appends entries to the log, and applies them as one batch.
func (r *replica) commit(entries ...[]byte) [][]Result {
	from := len(r.log)
	for _, data := range entries {
		r.log = append(r.log, Committed{Index: uint64(len(r.log) + 1), Data: data})
	}
	results, err := r.Apply(r.log[from:])
	require.NoError(r.t, err)
	return results
}

func (r *replica) do(now time.Duration, command Command) Result {
	return r.commit(encodeEntryOf(r.version, epoch.Add(now), command))[0][0]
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

func (r *replica) records(queue QueueID) []record.Record {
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
	require.NoError(r.t, scan(st.index, span{}, func(k key, value []byte) (bool, error) {
		lines = append(lines, fmt.Sprintf("%q=%q", []byte(k), value))
		return true, nil
	}))
	segments, err := filepath.Glob(filepath.Join(r.dir, logDir, "*"))
	require.NoError(r.t, err)
	for _, name := range segments {
		content, err := os.ReadFile(name)
		require.NoError(r.t, err)
		lines = append(lines, fmt.Sprintf("%s %x", filepath.Base(name), sha256.Sum256(content)))
	}
	return append(lines, describeTables(&st.tables)...)
}

func describeTables(t *tables) (lines []string) {
	for _, topic := range t.topics.All() {
		lines = append(lines, fmt.Sprint(*topic, *t.topicsByID.Get(topic.id)))
	}
	for topic, groups := range t.subscribers.All() {
		lines = append(lines, fmt.Sprint(topic, maps.Collect(groups.All())))
	}
	slices.Sort(lines)
	return append(lines, fmt.Sprint(t.progress, t.control, t.settings, *t.tallies, t.versionState, t.topicsByID.Len(),
		maps.Collect(t.bounds.All()), maps.Collect(t.timerHeads.All()), maps.Collect(t.groups.All()), maps.Collect(t.kept.All())))
}
