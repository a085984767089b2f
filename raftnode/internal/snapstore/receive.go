package snapstore

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/internal/damage"
)

const (
	// maxPartBytes is how much is asked for, or copied, between two syncs.
	maxPartBytes = 4 << 20

	// refetchBytes is how much is asked for at a record that fails its checksum,
	// since its neighbours are likely to fail too.
	refetchBytes = 256 << 10

	// waitInterval is how often a busy receiver shows the sender that it makes progress.
	waitInterval = time.Second
)

// Local is what a receiver has besides its snapshots.
type Local struct {
	// StateDir is the working state, whose commit log goes further.
	StateDir string
	// Fetch asks the Raft group's members for a record that is damaged on the sender too.
	Fetch func(configuration raft.Configuration, at commitlog.Location) ([]byte, error)
}

// Received sums up a transfer.
type Received struct {
	Index      uint64
	TotalBytes int64 // in the snapshot
	SentBytes  int64 // of those, over this connection
}

// Receive takes a snapshot from a [Held.Send] at the other end of conn, and leaves
// it for Raft to install. It asks only for what this node lacks, and checks what
// it has, like what it is sent, against the snapshot's checksums.
func (s *Store) Receive(conn io.ReadWriter, local Local) (Received, error) {
	r := &receiver{conn: conn, local: local, lastRequest: time.Now()}
	err := s.receive(r)
	last, text := request{Kind: requestDone}, ""
	if err != nil {
		text = fmt.Sprintf("%.*s", maxFailureTextBytes/4, err)
		last = request{Kind: requestFailed, Size: int64(len(text))}
	}
	if damage.Is(err) {
		last.Kind = requestRefused
	}
	lastErr := r.request(last)
	if lastErr == nil {
		_, lastErr = io.WriteString(conn, text)
	}
	if err == nil {
		err = lastErr
	}
	return r.Received, err
}

func (s *Store) receive(r *receiver) (err error) {
	s.incoming.mu.Lock()
	defer s.incoming.mu.Unlock()
	s.incoming.complete = nil

	var encoded []byte
	if r.manifest, encoded, err = readHead(r.conn, ""); err != nil {
		return err
	}
	c := r.manifest.Checkpoint
	r.Index, r.TotalBytes = r.manifest.Index, c.Bytes()
	if err := s.prepareIncoming(r.manifest); err != nil {
		return err
	}
	if own := s.Hold(); own != nil {
		err = errors.Join(linkUnchanged(own.Checkpoint, c), own.Close())
	}
	for i := 0; err == nil && i < len(c.Files); i++ {
		err = r.receiveFile(i)
	}
	if err == nil {
		err = c.VerifyRecords(r, r.showProgress)
	}
	if err == nil {
		s.incoming.complete, s.incoming.ticket = c, sha256.Sum256(encoded)
	}
	return err
}

// receiver is one transfer. It implements [commitlog.Repairer].
type receiver struct {
	Received
	conn     io.ReadWriter
	local    Local
	manifest Manifest

	lastRequest time.Time
	window      []byte // the part of the commit log that was last fetched again
	windowStart int64
}

func (r *receiver) request(next request) error {
	r.lastRequest = time.Now()
	return binary.Write(r.conn, binary.BigEndian, next)
}

func (r *receiver) showProgress() error {
	if time.Since(r.lastRequest) < waitInterval {
		return nil
	}
	return r.request(request{Kind: requestWait})
}

// fetch returns as much of that part of a file as has arrived.
func (r *receiver) fetch(file int, offset, size int64) ([]byte, error) {
	if err := r.request(request{requestRead, uint32(file), offset, size}); err != nil {
		return nil, err
	}
	part := make([]byte, size)
	n, err := io.ReadFull(r.conn, part)
	r.SentBytes += int64(n)
	return part[:n], err
}

// Fetch implements [commitlog.Repairer].
func (r *receiver) Fetch(at commitlog.Location) ([]byte, error) {
	end := at.Position + int64(at.Size)
	if at.Position < r.windowStart || end > r.windowStart+int64(len(r.window)) {
		if err := r.fillWindow(at); err != nil {
			return nil, err
		}
	}
	if record := r.window[at.Position-r.windowStart : end-r.windowStart]; at.Holds(record) {
		return record, nil
	}
	return r.local.Fetch(r.manifest.Configuration, at)
}

func (r *receiver) fillWindow(at commitlog.Location) error {
	files := r.manifest.Checkpoint.Files
	i := slices.IndexFunc(files, func(f fsm.File) bool { return f.Covers(at) })
	if i < 0 {
		return errors.New("no segment of the snapshot has it")
	}
	r.window, r.windowStart = r.window[:0], at.Position
	offset := at.Position - files[i].Base()
	for end := min(offset+max(int64(at.Size), refetchBytes), files[i].Size); offset < end; offset += maxPartBytes {
		part, err := r.fetch(i, offset, min(end-offset, maxPartBytes))
		if err != nil {
			return err
		}
		r.window = append(r.window, part...)
	}
	return nil
}

// Repaired implements [commitlog.Repairer].
func (*receiver) Repaired(error) {}
