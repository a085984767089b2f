package snapstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tminusmq/tminus/internal/damage"
)

// A transfer begins like a stream, with the magic and the manifest. From then on
// the receiver makes requests, since only it knows what it lacks.
type request struct {
	Kind   requestKind
	File   uint32 // its place in the manifest
	Offset int64
	Size   int64
}

type requestKind uint8

const (
	// requestRead is answered with that part of a file.
	requestRead requestKind = iota
	// requestWait says that the receiver is busy with its own disk.
	requestWait
	// requestDone ends a transfer that the receiver has verified.
	requestDone
	// requestFailed ends it otherwise, and Size bytes of text follow.
	requestFailed
	// requestRefused is requestFailed because of what was sent.
	requestRefused
)

const maxFailureTextBytes = 4 << 10

// Send serves a [Store.Receive] at the other end of conn, and returns when that
// has the whole snapshot. proceed is told after each request how many bytes it
// took, and its error ends the transfer. If the error is marked as damage, it is
// this snapshot that may be damaged.
func (h *Held) Send(conn io.ReadWriter, proceed func(sentBytes int64) error) error {
	h.store.countTransfer(+1)
	defer h.store.countTransfer(-1)
	if _, err := conn.Write(h.head()); err != nil {
		return err
	}
	for {
		var r request
		if err := binary.Read(conn, binary.BigEndian, &r); err != nil {
			return err
		}
		var sentBytes int64
		switch r.Kind {
		case requestRead:
			if err := h.sendPart(conn, r); err != nil {
				return err
			}
			sentBytes = r.Size
		case requestWait:
		case requestDone:
			return nil
		case requestFailed:
			return readRefusal(conn, r)
		case requestRefused:
			return damage.Mark(readRefusal(conn, r))
		default:
			return fmt.Errorf("the follower made a request of the unknown kind %d", r.Kind)
		}
		if err := proceed(sentBytes); err != nil {
			return err
		}
	}
}

func (h *Held) sendPart(w io.Writer, r request) error {
	files := h.Checkpoint.Files
	if int(r.File) >= len(files) || r.Offset < 0 || r.Size < 0 || r.Size > maxPartBytes || r.Offset > files[r.File].Size-r.Size {
		return fmt.Errorf("the follower asked for %+v, which is not in the snapshot", r)
	}
	file, err := os.Open(h.Checkpoint.Path(files[r.File]))
	if err != nil {
		return damage.Mark(err)
	}
	part := make([]byte, r.Size)
	_, err = file.ReadAt(part, r.Offset)
	if err := errors.Join(err, file.Close()); err != nil {
		return damage.Mark(fmt.Errorf("%s: %w", file.Name(), err))
	}
	_, err = w.Write(part)
	return err
}

func readRefusal(conn io.Reader, r request) error {
	text, _ := io.ReadAll(io.LimitReader(conn, min(r.Size, maxFailureTextBytes))) // a part is better than none
	return fmt.Errorf("the follower says: %s", text)
}
