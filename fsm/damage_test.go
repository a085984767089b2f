package fsm

import (
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/internal/damage"
)

func TestVerifyNamesAnyDamagedFile(t *testing.T) {
	r := openReplica(t)
	r.send(0, with("KEYS", "k", "body"))
	r.takeCheckpoint()
	for _, f := range r.checkpoint.Files {
		name := r.checkpoint.Path(f)
		sound, err := os.ReadFile(name)
		require.NoError(t, err)

		require.NoError(t, os.Rename(name, name+".away"))
		assert.ErrorContains(t, r.checkpoint.Verify(), path.Base(f.Name), "removed")
		if len(sound) > 0 {
			flipped := append([]byte{sound[0] ^ 1}, sound[1:]...)
			for _, damaged := range [][]byte{flipped, sound[:len(sound)-1]} {
				require.NoError(t, os.WriteFile(name, damaged, 0o600))
				err := r.checkpoint.Verify()
				assert.ErrorContains(t, err, path.Base(f.Name))
				assert.True(t, damage.Is(err), err)
			}
		}
		require.NoError(t, os.Rename(name+".away", name))
	}
	assert.NoError(t, r.checkpoint.Verify())
}

func TestVerifyFindsATableThatWasDamagedBeforeItsFirstCheckpoint(t *testing.T) {
	r := openReplica(t)
	r.send(0, with("KEYS", "k", "body"))
	r.takeCheckpoint()
	i := slices.IndexFunc(r.checkpoint.Files, File.isTable)
	table := r.checkpoint.Files[i]
	overwrite(t, r.checkpoint.Path(table), 10, []byte("rot"))
	var err error
	table.Checksum, err = checksumFile(r.checkpoint.Path(table))
	require.NoError(t, err)

	err = r.checkpoint.VerifyFile(table)
	assert.ErrorContains(t, err, path.Base(table.Name))
	assert.True(t, damage.Is(err))
}

func TestOpeningADamagedTableIsDamage(t *testing.T) {
	r := openReplica(t)
	r.send(0, command.Message{Body: []byte("body")})
	r.takeCheckpoint()
	for _, f := range r.checkpoint.Files {
		if f.isTable() {
			overwrite(t, r.checkpoint.Path(f), 10, []byte("rot"))
		}
	}
	_, err := Open(t.TempDir(), r.checkpoint, r.options)
	assert.True(t, damage.Is(err), err)
}

func overwrite(t *testing.T, name string, offset int64, content []byte) {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt(content, offset)
	require.NoError(t, err)
	require.NoError(t, file.Close())
}

// twin repairs from another replica.
type twin struct {
	*replica
	repaired int
	lies     bool
}

func (w *twin) Fetch(at commitlog.Location) ([]byte, error) {
	if w.lies {
		return make([]byte, at.Size), nil
	}
	return w.View().Record(at)
}

func (w *twin) Repaired(error) { w.repaired++ }

func TestWhoeverReadsADamagedRecordRepairsIt(t *testing.T) {
	r, peer := openReplica(t), &twin{replica: openReplica(t)}
	r.store.Log.RepairFrom(peer)
	for _, each := range []*replica{r, peer.replica} {
		each.send(0, command.Message{Body: []byte("first"), Delay: command.Delay{Level: 1}})
		each.send(0, command.Message{Body: []byte("second")})
	}
	segment := path.Join(r.dir, store.LogDir, "00000000000000000000.log")
	scrub := func() (unrepaired int) {
		for next := int64(0); ; {
			step, err := r.Scrub(next, 1)
			require.NoError(t, err)
			if step.CostBytes == 0 {
				return unrepaired
			}
			if step.Damage != nil {
				unrepaired++
			}
			next = step.Next
		}
	}

	overwrite(t, segment, 16, []byte{1})
	_, err := r.View().Read(ReadRequest{Queue: command.LevelQueue(1), MaxMessages: 1})
	require.NoError(t, err)
	assert.Equal(t, 1, peer.repaired)

	require.NoError(t, os.Truncate(segment, 20))
	peer.lies = true
	assert.Equal(t, 2, scrub(), "a copy that fails the checksum is not taken")
	peer.lies = false
	assert.Zero(t, scrub())
	assert.Equal(t, 3, peer.repaired)

	overwrite(t, segment, 16, []byte{1})
	for _, each := range []*replica{r, peer.replica} {
		require.NoError(t, each.do(time.Hour, &command.Deliver{Level: 1, From: 0, Quota: command.Quota{Messages: 1, Bytes: 1}}).Err)
	}
	assert.Equal(t, 4, peer.repaired)
	assert.Equal(t, peer.contents(), r.contents())
}

func TestADamagedRecordIsNeitherServedNorDelivered(t *testing.T) {
	r := openReplica(t)
	var failures []error
	r.options.Fail = func(err error) { failures = append(failures, err) }
	r.send(0, command.Message{Body: []byte("body"), Delay: command.Delay{Level: 1}})

	overwrite(t, path.Join(r.dir, store.LogDir, "00000000000000000000.log"), 16, []byte{1}) // the flag, which the record's own checksum leaves out

	_, err := r.View().Read(ReadRequest{Queue: command.LevelQueue(1), MaxMessages: 1})
	assert.ErrorContains(t, err, "00000000000000000000.log: the record at position 0: it fails its checksum")
	_, err = r.Apply([]Committed{{2, encodeEntry(epoch.Add(time.Hour), &command.Deliver{Level: 1, From: 0, Quota: command.Quota{Messages: 1, Bytes: 1}})}})
	assert.ErrorContains(t, err, "fails its checksum")
	require.Len(t, failures, 2)
	for i, ofApply := range []bool{false, true} {
		var damaged *commitlog.DamagedRecordError
		require.ErrorAs(t, failures[i], &damaged)
		assert.Equal(t, ofApply, damaged.BlocksAppends)
	}
}

func TestNoReaderSeesABatchThatFailed(t *testing.T) {
	r := openReplica(t)
	r.send(0, command.Message{Body: []byte("first")})
	before := r.View()
	stored := encodeEntry(epoch, &command.Send{Queue: orders, Messages: []command.Message{{Body: []byte("second")}}})
	_, err := r.Apply([]Committed{{2, stored}, {3, []byte{byte(command.HighestVersion + 1)}}})
	require.Error(t, err)
	_, err = r.Apply([]Committed{{4, stored}})
	require.Error(t, err, "a later batch would publish what is left of it")

	assert.Same(t, before, r.View())
	page, err := r.View().Read(ReadRequest{Queue: orders, MaxMessages: 9, MaxBytes: 1 << 20})
	require.NoError(t, err)
	assert.Equal(t, Bounds{0, 1}, page.Bounds)
	assert.Equal(t, []string{"first"}, bodies(t, page.Records))
}

func TestAnEntryFromANewerReleaseStopsTheReplica(t *testing.T) {
	known := encodeEntry(epoch, &command.Barrier{})
	newerVersion := append([]byte{byte(command.HighestVersion + 1)}, known[1:]...)
	newerCommand := slices.Concat(known[:len(known)-1], []byte{100})
	for _, data := range [][]byte{newerVersion, newerCommand, encodeEntry(epoch, &command.RaiseVersion{To: command.HighestVersion + 1})} {
		_, err := openReplica(t).Apply([]Committed{{1, data}})
		assert.ErrorIs(t, err, command.ErrNewerVersion)
	}
}
