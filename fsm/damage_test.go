package fsm

import (
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
				assert.ErrorContains(t, r.checkpoint.Verify(), path.Base(f.Name))
			}
		}
		require.NoError(t, os.Rename(name+".away", name))
	}
	assert.NoError(t, r.checkpoint.Verify())
}

func TestADamagedRecordIsNeitherServedNorDelivered(t *testing.T) {
	r := openReplica(t)
	var failures []error
	r.options.Fail = func(err error) { failures = append(failures, err) }
	r.send(0, Message{Body: []byte("body"), Delay: Delay{Level: 1}})

	segment, err := os.OpenFile(path.Join(r.dir, logDir, "00000000000000000000.log"), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = segment.WriteAt([]byte{1}, 16) // the flag, which the record's own checksum leaves out
	require.NoError(t, err)
	require.NoError(t, segment.Close())

	_, err = r.Read(ReadRequest{Queue: LevelQueue(1), MaxMessages: 1})
	assert.ErrorContains(t, err, "00000000000000000000.log: the record at position 0: it fails its checksum")
	_, err = r.Apply([]Committed{{2, encodeEntry(epoch.Add(time.Hour), &Deliver{1, 0, Quota{1, 1}})}})
	assert.ErrorContains(t, err, "fails its checksum")
	assert.Len(t, failures, 2)
}

func TestNoReaderSeesABatchThatFailed(t *testing.T) {
	r := openReplica(t)
	r.send(0, Message{Body: []byte("first")})
	readersKeptOut := false
	r.options.Fail = func(error) {
		if readersKeptOut = !r.mu.TryRLock(); !readersKeptOut {
			r.mu.RUnlock()
		}
	}
	stored := encodeEntry(epoch, &Send{Queue: orders, Messages: []Message{{Body: []byte("second")}}})
	_, err := r.Apply([]Committed{{2, stored}, {3, []byte{byte(HighestVersion + 1)}}})
	require.Error(t, err)
	assert.True(t, readersKeptOut, "when the process ends")
}

func TestAnEntryFromANewerReleaseStopsTheReplica(t *testing.T) {
	known := encodeEntry(epoch, &Barrier{})
	newerVersion := append([]byte{byte(HighestVersion + 1)}, known[1:]...)
	newerCommand := slices.Concat(known[:len(known)-1], []byte{100})
	for _, data := range [][]byte{newerVersion, newerCommand, encodeEntry(epoch, &RaiseVersion{HighestVersion + 1})} {
		_, err := openReplica(t).Apply([]Committed{{1, data}})
		assert.ErrorIs(t, err, ErrNewerVersion)
	}
}
