// Package compression reads the message bodies that stock producers compress.
// The broker stores a body as it came, so whoever shows one has to do this.
package compression

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/tminusmq/tminus/transport/record"
)

// MaxBodyBytes is the usual limit on a body after decompression. It is 16 times what a
// stock producer accepts by default, and keeps a small hostile body from
// exhausting a reader's memory.
const MaxBodyBytes = 64 << 20

// Body returns a record's body as its producer's application gave it. It fails if
// a compressed one grows past maxBytes. The result shares no memory with the record.
func Body(r *record.Record, maxBytes int) ([]byte, error) {
	if r.SysFlag&record.FlagCompressed == 0 {
		return bytes.Clone(r.Body), nil
	}
	body, err := inflate(r.SysFlag&record.FlagCodec, r.Body, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot decompress the body of message %s: %w", r.ID(), err)
	}
	return body, nil
}

func inflate(codec record.SysFlag, packed []byte, maxBytes int) ([]byte, error) {
	switch codec {
	case 0, record.CodecZlib:
		r, err := zlib.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return readBounded(r, maxBytes)
	case record.CodecLZ4: // the frame format, as Java's LZ4FrameOutputStream writes it
		return readBounded(lz4.NewReader(bytes.NewReader(packed)), maxBytes)
	case record.CodecZstd:
		// A frame's window may be larger than its content, so a small limit must not bound that.
		memory := zstd.WithDecoderMaxMemory(uint64(max(maxBytes, MaxBodyBytes)))
		r, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), memory)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readBounded(r, maxBytes)
	default:
		return nil, fmt.Errorf("its codec %#x is not zlib, LZ4 or zstd", int32(codec))
	}
}

func readBounded(r io.Reader, maxBytes int) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, int64(maxBytes)+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxBytes:
		return nil, fmt.Errorf("it grows past the limit of %d bytes", maxBytes)
	case len(body) == 0: // how some decoders report a stream that ends in its header
		return nil, errors.New("it holds no data")
	default:
		return body, nil
	}
}
