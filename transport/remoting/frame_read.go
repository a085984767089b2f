package remoting

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/transport/internal/wire"
)

// eagerBytes is the most that is allocated on the word of a length prefix.
const eagerBytes = 64 << 10

// ReadFrame reads one frame. It returns [io.EOF] only between frames.
func ReadFrame(r io.Reader) (*Frame, error) { return readFrame(r, nil) }

func readFrame(r io.Reader, room *semaphore.Weighted) (*Frame, error) {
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

	wire, err := readRest(r, int(total-prefixBytes), int(headerBytes), room)
	if err != nil {
		return nil, cutShort(err)
	}
	header := wire[:headerBytes]
	f.Body, f.shed = wire[headerBytes:], len(wire) < f.size-prefixBytes
	if f.Form == FormBinary {
		err = f.decodeBinaryHeader(header)
	} else {
		err = f.decodeJSONHeader(header)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// readRest reads total bytes, into a buffer that grows only as they arrive. If
// there is no room for it to grow, it returns only the header, and skips the body.
func readRest(r io.Reader, total, headerBytes int, room *semaphore.Weighted) (wire []byte, _ error) {
	for len(wire) < total {
		size := min(total, max(eagerBytes, 4*len(wire)))
		growth := int64(size - len(wire))
		if room != nil && size > eagerBytes && len(wire) >= headerBytes {
			if !room.TryAcquire(growth) {
				header := slices.Clone(wire[:headerBytes])
				_, err := io.CopyN(io.Discard, r, int64(total-len(wire)))
				return header, err
			}
			defer room.Release(growth)
		}
		grown := make([]byte, size)
		if _, err := io.ReadFull(r, grown[copy(grown, wire):]); err != nil {
			return nil, err
		}
		wire = grown
	}
	return wire, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
