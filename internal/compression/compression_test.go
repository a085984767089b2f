package compression

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport/record"
)

func TestBodyIsBoundedAndWhole(t *testing.T) {
	for codec, newWriter := range map[record.SysFlag]func(io.Writer) (io.WriteCloser, error){
		record.CodecZlib: func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriterLevel(w, zlib.BestSpeed) },
		record.CodecLZ4:  func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil },
		record.CodecZstd: func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
	} {
		var packed bytes.Buffer
		w, err := newWriter(&packed)
		require.NoError(t, err)
		plain := bytes.Repeat([]byte("tminus "), 1000)
		_, err = w.Write(plain)
		require.NoError(t, err)
		require.NoError(t, w.Close())

		body, err := inflate(codec, packed.Bytes(), len(plain))
		require.NoError(t, err)
		assert.Equal(t, plain, body)

		_, err = inflate(codec, packed.Bytes(), len(plain)-1)
		require.ErrorContains(t, err, "limit", "codec %#x", codec)
		for length := range packed.Len() {
			// An LZ4 frame that lacks only its trailer still holds the whole body.
			if body, err := inflate(codec, packed.Bytes()[:length], len(plain)); err == nil {
				require.Equal(t, plain, body, "codec %#x, cut to %d bytes", codec, length)
			}
		}
	}
	_, err := Body(&record.Record{SysFlag: record.FlagCompressed | 0x400, Body: []byte("x")}, MaxBodyBytes)
	assert.ErrorContains(t, err, "not zlib, LZ4 or zstd")
}

// The bodies are the output of the compressors in RocketMQ 5.5.0's Java client.
func TestBodyReadsWhatJavaWrites(t *testing.T) {
	for codec, text := range map[record.SysFlag]string{
		record.CodecLZ4:  "04224d186070732c0000007f746d696e7573200700ffffffffffffffffffffffffffffffffffffffffffffffffffffff5450696e75732000000000",
		record.CodecZstd: "28b52ffd00587c000038746d696e75732001004eabbe1801010000",
		record.CodecZlib: "785eedc5210100300800b02aaf873806e84f021a6c66fd23a75e4b922449922449922449ba5b38f9be97",
	} {
		packed, err := hex.DecodeString(text)
		require.NoError(t, err)
		body, err := Body(&record.Record{SysFlag: record.FlagCompressed | codec, Body: packed}, MaxBodyBytes)
		require.NoError(t, err)
		assert.Equal(t, bytes.Repeat([]byte("tminus "), 1000), body)
	}
}
