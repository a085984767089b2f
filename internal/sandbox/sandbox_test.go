package sandbox

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func newDisk(t *testing.T) (d *Disk, file string) {
	Require(t)
	d, err := NewDisk(filepath.Join(t.TempDir(), "disk"), 64<<20)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d, filepath.Join(d.Dir, "file")
}

func TestPowerLossKeepsOnlyWhatWasSynced(t *testing.T) {
	const pages = 64
	for name, c := range map[string]struct {
		tear        *rand.Rand
		least, most int // how many of the overwritten pages survive
	}{
		"dropped": {nil, 0, 0},
		"torn":    {rand.New(rand.NewPCG(1, 1)), 1, pages - 1},
	} {
		t.Run(name, func(t *testing.T) {
			d, path := newDisk(t)
			file, err := os.Create(path)
			require.NoError(t, err)
			overwrite := func(with string) {
				for page := range int64(pages) {
					_, err := file.WriteAt(bytes.Repeat([]byte(with), pageBytes), page*pageBytes)
					require.NoError(t, err)
				}
			}
			overwrite("o")
			require.NoError(t, file.Sync())
			overwrite("n")
			require.NoError(t, file.Close())

			require.NoError(t, d.LosePower(c.tear))
			found, err := os.ReadFile(path)
			require.NoError(t, err)
			survivors := bytes.Count(found, []byte("n")) / pageBytes
			assert.Equal(t, (pages-survivors)*pageBytes, bytes.Count(found, []byte("o")))
			assert.GreaterOrEqual(t, survivors, c.least)
			assert.LessOrEqual(t, survivors, c.most)
		})
	}
}

func TestFailedDiskReturnsErrorsUntilRemounted(t *testing.T) {
	d, path := newDisk(t)
	require.NoError(t, d.Fail())
	require.ErrorIs(t, os.WriteFile(path, []byte("x"), 0o600), syscall.EIO)
	require.NoError(t, d.Remount())
	require.NoError(t, os.WriteFile(path, []byte("x"), 0o600))
}

func TestOnlyAMountPointCanBeFailed(t *testing.T) {
	d, path := newDisk(t)
	require.NoError(t, os.Mkdir(path, 0o750))
	require.ErrorContains(t, (&Disk{Dir: path}).Fail(), "not a mount point")
	require.NoError(t, d.Sync())
}

func TestFullDiskRefusesWritesUntilFreed(t *testing.T) {
	d, path := newDisk(t)
	free, err := d.Fill(0)
	require.NoError(t, err)
	require.ErrorIs(t, os.WriteFile(path, make([]byte, 64<<10), 0o600), syscall.ENOSPC)
	require.NoError(t, errors.Join(free(), d.Sync()))
	require.NoError(t, os.WriteFile(path, make([]byte, 64<<10), 0o600))
}

func TestFrozenDiskHoldsWritesUntilThawed(t *testing.T) {
	d, path := newDisk(t)
	thaw, err := d.Freeze()
	require.NoError(t, err)
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(path, []byte("x"), 0o600) }()
	assert.Never(t, func() bool { return len(written) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
	require.NoError(t, thaw())
	require.NoError(t, <-written)
}

func TestFilterDropsOnlyItsSourcesAndPorts(t *testing.T) {
	Require(t)
	dir := t.TempDir()
	network, err := NewNetwork()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, network.Close()) })
	hosts := make(map[string]*Host)
	for _, name := range []string{"target", "cut", "other"} {
		hosts[name], err = network.AddHost(filepath.Join(dir, name))
		require.NoError(t, err)
	}
	filter, err := hosts["target"].DropFrom([]*Host{hosts["cut"]}, 7001)
	require.NoError(t, err)
	for _, datagram := range [][2]string{{"other", "7001"}, {"cut", "7002"}, {"cut", "7001"}} {
		require.NoError(t, run(hosts[datagram[0]].Command("bash", "-c", "echo >/dev/udp/"+hosts["target"].IP+"/"+datagram[1])...))
	}
	var dropped int
	require.Eventually(t, func() bool { dropped, err = filter.Dropped(); return err != nil || dropped > 0 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, err)
	assert.Equal(t, 1, dropped)
	require.NoError(t, filter.Remove())
}
