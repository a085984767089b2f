package remoting

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/transport/internal/wire"
)

const (
	// smallFrameBytes is the size up to which a frame is always read.
	smallFrameBytes = 16 << 10

	// eagerBytes is the most that is allocated on the word of a length prefix.
	eagerBytes = 80 << 10
)

// Intake bounds the memory that large frames take. One that it does not let in loses
// its body, and [Frame.IsShed] says so. The zero value lets in all.
type Intake struct {
	// Admit is asked before the body of a request over 16 KiB is read.
	Admit func(frameBytes int) bool
	// Room counts the bytes of the bodies over 80 KiB that are still arriving, on any connection that has it.
	Room *semaphore.Weighted
}

// ReadFrame reads one frame. It returns [io.EOF] only between frames.
func ReadFrame(r io.Reader) (*Frame, error) { return Intake{}.readFrame(r) }

func (in Intake) readFrame(r io.Reader) (*Frame, error) {
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(r, prefix[:4]); err != nil {
		return nil, err
	}
	total := int64(binary.BigEndian.Uint32(prefix[:])) + 4
	if total < prefixBytes || total > MaxFrameBytes {
		return nil, wire.Malformed("frame", "it claims %d bytes; a frame has %d to %d", total, prefixBytes, MaxFrameBytes)
	}
	if _, err := io.ReadFull(r, prefix[4:]); err != nil {
		return nil, cutShort(err)
	}
	f := &Frame{Form: Form(prefix[4]), size: int(total)}
	if f.Form != FormJSON && f.Form != FormBinary {
		return nil, wire.Malformed("frame", "unknown header form %d", f.Form)
	}
	headerBytes := int64(binary.BigEndian.Uint32(prefix[4:]) & 0xFFFFFF)
	if headerBytes > min(total-prefixBytes, maxHeaderBytes) {
		return nil, wire.Malformed("frame", "a header of %d bytes in a frame of %d; the limit is %d", headerBytes, total, maxHeaderBytes)
	}

	if err := in.readRest(r, f, int(headerBytes)); err != nil {
		return nil, cutShort(err)
	}
	return f, nil
}

// readRest reads all that follows the prefix.
func (in Intake) readRest(r io.Reader, f *Frame, headerBytes int) error {
	if f.size <= smallFrameBytes {
		rest := make([]byte, f.size-prefixBytes)
		if _, err := io.ReadFull(r, rest); err != nil {
			return err
		}
		f.Body = rest[headerBytes:]
		return f.decodeHeader(rest[:headerBytes])
	}
	header, err := readGrowing(r, headerBytes, nil)
	if err != nil {
		return err
	}
	if err := f.decodeHeader(header); err != nil {
		return err
	}
	var body []byte
	bodyBytes := f.size - prefixBytes - headerBytes
	isAdmitted := in.Admit == nil || f.IsReply() || in.Admit(f.size)
	if isAdmitted {
		if body, err = readGrowing(r, bodyBytes, in.Room); err != nil {
			return err
		}
	}
	if isAdmitted && len(body) == bodyBytes {
		f.Body = body
		return nil
	}
	f.shed = true
	return skip(r, bodyBytes-len(body))
}

func (f *Frame) decodeHeader(header []byte) error {
	if f.Form == FormBinary {
		return f.decodeBinaryHeader(header)
	}
	return f.decodeJSONHeader(header)
}

// readGrowing reads into a buffer that grows only as bytes arrive. It stops early if there is no room for that.
func readGrowing(r io.Reader, total int, room *semaphore.Weighted) (data []byte, _ error) {
	for len(data) < total {
		size := total
		for size > max(eagerBytes, 8*len(data)) {
			size = (size + 7) / 8
		}
		if growth := int64(size - len(data)); room != nil && size > eagerBytes {
			if !room.TryAcquire(growth) {
				return data, nil
			}
			defer room.Release(growth)
		}
		grown := make([]byte, size)
		if _, err := io.ReadFull(r, grown[copy(grown, data):]); err != nil {
			return nil, err
		}
		data = grown
	}
	return data, nil
}

var skipBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// skip reads more at a time than [io.Discard], since under overload it is most of a node's work.
func skip(r io.Reader, bytes int) (err error) {
	buffer := skipBuffers.Get().(*[64 << 10]byte)
	defer skipBuffers.Put(buffer)
	for ; bytes > 0 && err == nil; bytes -= len(buffer) {
		_, err = io.ReadFull(r, buffer[:min(bytes, len(buffer))])
	}
	return err
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
