package snapstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tminusmq/tminus/internal/durable"
)

// A stream is streamMagic, the manifest's length in four bytes, the manifest,
// and then the files that it lists, end to end. A backup is such a stream.
const (
	streamMagic      = "tminus snapshot\n"
	maxManifestBytes = 64 << 20
)

// head returns all of a stream that comes before the files.
func (s *snapshot) head() []byte {
	return append(binary.BigEndian.AppendUint32([]byte(streamMagic), uint32(len(s.encoded))), s.encoded...)
}

// OpenNewest returns the newest snapshot as a stream. Its files stay until the
// stream is closed. Nothing is read before the first Read.
func (s *Store) OpenNewest() (_ io.ReadCloser, size int64, _ error) {
	held := s.Hold()
	if held == nil {
		return nil, 0, errNoSnapshot
	}
	return &stream{held: held}, int64(len(held.head())) + held.Checkpoint.Bytes(), nil
}

type stream struct {
	held    *Held
	pipe    *io.PipeReader // nil until the first Read
	written chan struct{}
}

func (s *stream) Read(p []byte) (int, error) {
	if s.pipe == nil {
		var w *io.PipeWriter
		s.pipe, w = io.Pipe()
		s.written = make(chan struct{})
		go func() {
			defer close(s.written)
			w.CloseWithError(s.held.writeStream(w))
		}()
	}
	return s.pipe.Read(p)
}

func (s *stream) Close() error {
	if s.pipe != nil {
		_ = s.pipe.Close() // always nil
		<-s.written
	}
	return s.held.Close()
}

func (h *Held) writeStream(w io.Writer) error {
	if err := h.store.Verify(h.Checkpoint); err != nil {
		return err
	}
	if _, err := w.Write(h.head()); err != nil {
		return err
	}
	for _, f := range h.Checkpoint.Files {
		file, err := os.Open(h.Checkpoint.Path(f))
		if err != nil {
			return err
		}
		_, err = io.CopyN(w, file, f.Size)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Receive fills the draft with the checkpoint in a stream, and checks every byte.
func (d *Draft) Receive(r io.Reader) error {
	m, _, err := readHead(r, d.dir)
	if err != nil {
		return fmt.Errorf("this is not a whole tminus snapshot: %w", err)
	}
	checkpoint := m.Checkpoint
	if err := checkpoint.MakeDirs(); err != nil {
		return err
	}
	for _, f := range checkpoint.Files {
		if err := durable.Create(checkpoint.Path(f), io.LimitReader(r, f.Size)); err != nil {
			return err
		}
	}
	if err := checkpoint.Verify(); err != nil {
		return fmt.Errorf("the snapshot is damaged or cut short: %w", err)
	}
	d.Checkpoint = checkpoint
	return nil
}

// readHead reads the manifest of a snapshot whose files are to go in dir.
func readHead(r io.Reader, dir string) (m Manifest, encoded []byte, err error) {
	head := make([]byte, len(streamMagic)+4)
	if _, err := io.ReadFull(r, head); err != nil {
		return m, nil, err
	}
	length, isStream := bytes.CutPrefix(head, []byte(streamMagic))
	if !isStream {
		return m, nil, errors.New("it does not begin like one")
	}
	encoded, err = io.ReadAll(io.LimitReader(r, int64(min(binary.BigEndian.Uint32(length), maxManifestBytes))))
	if err != nil {
		return m, nil, err
	}
	if m, err = decodeManifest(encoded, dir); err != nil {
		return m, nil, fmt.Errorf("its manifest: %w", err)
	}
	return m, encoded, nil
}
