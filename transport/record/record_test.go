package record

import (
	"encoding/binary"
	"math"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

func sampleRecord(born, store string) Record {
	return Record{
		Topic: "orders", QueueID: 3, QueueOffset: 11, Position: 4096, Flag: 5, SysFlag: FlagCompressed,
		BornMillis: 1000, BornHost: netip.MustParseAddrPort(born), StoreMillis: 2000, StoreHost: netip.MustParseAddrPort(store),
		ReconsumeTimes: 2, Properties: "TAGS\x01paid\x02", Body: []byte("123456789"),
	}
}

func TestRecordFieldsAreWhereClientsLookForThem(t *testing.T) {
	r := sampleRecord("10.0.0.1:5000", "10.0.0.2:9876")
	raw, be := r.Append(nil), binary.BigEndian
	assert.Len(t, raw, 91+len(r.Body)+len(r.Topic)+len(r.Properties))
	assert.EqualValues(t, len(raw), be.Uint32(raw))
	assert.EqualValues(t, 0xDAA320A7, be.Uint32(raw[4:]))
	assert.EqualValues(t, 0x4BF43926, be.Uint32(raw[8:]), "CRC-32's check value, less its top bit")
	assert.EqualValues(t, 11, be.Uint64(raw[20:]))
	assert.EqualValues(t, 4096, be.Uint64(raw[28:]))
	assert.EqualValues(t, 2000, be.Uint64(raw[56:]))
	assert.EqualValues(t, 2, be.Uint32(raw[72:]))
	assert.Equal(t, "123456789", string(raw[88:97]))
	assert.Equal(t, "0A000002000026940000000000001000", r.ID())
}

func TestRecordsAndIDsRoundTrip(t *testing.T) {
	want := []Record{
		sampleRecord("10.0.0.1:5000", "10.0.0.2:9876"),
		sampleRecord("[::1]:5000", "10.0.0.2:9876"),
		sampleRecord("10.0.0.1:5000", "[fd00::2]:9876"),
	}
	var raw []byte
	for _, r := range want {
		raw = r.Append(raw)
		host, position, err := ParseMessageID(r.ID())
		require.NoError(t, err)
		assert.Equal(t, r.StoreHost, host)
		assert.Equal(t, r.Position, position)
	}
	got, err := DecodeAll(raw)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	_, err = DecodeAll(raw[:len(raw)-1])
	assert.ErrorIs(t, err, transport.ErrMalformed)
	_, _, err = ParseMessageID("0A0000")
	assert.ErrorIs(t, err, transport.ErrMalformed)
}

func TestBatches(t *testing.T) {
	want := []BatchMember{{Flag: 1, Properties: "DELAY\x012\x02", Body: []byte("a")}, {Body: []byte("bc")}}
	raw := AppendBatch(AppendBatch(nil, want[0]), want[1])
	got, err := DecodeBatch(raw)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	_, err = DecodeBatch(raw[:len(raw)-1])
	assert.ErrorContains(t, err, "message 2 runs past the end")
	_, err = DecodeBatch(make([]byte, memberOverheadBytes*(MaxBatchMembers+1)))
	assert.ErrorContains(t, err, "more than 16384 messages")
}

func TestProperties(t *testing.T) {
	p := Properties("a\x011\x02junk\x02empty\x01\x02a\x012\x02last\x01z") // version 4 omits the final separator
	assert.Equal(t, "2", p.Get("a"))
	assert.Equal(t, "z", p.Get("last"))
	_, present := p.Lookup("empty")
	assert.False(t, present)
	assert.Equal(t, Properties("last\x01z\x02a\x013\x02"), p.With("a", "3"))
	assert.Equal(t, Properties(""), p.Without("a", "last"))
}

func FuzzDecodeRecord(f *testing.F) {
	for _, r := range []Record{sampleRecord("10.0.0.1:1", "10.0.0.2:2"), sampleRecord("[::1]:1", "[::2]:2")} {
		raw := r.Append(nil)
		f.Add(raw)
		f.Add(raw[:60])
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		r, rest, err := Decode(raw)
		if err != nil || len(r.Topic) > math.MaxInt8 {
			return
		}
		require.Less(t, len(rest), len(raw))
		again, _, err := Decode(r.Append(nil))
		require.NoError(t, err)
		require.Equal(t, r, again)
	})
}

func FuzzDecodeBatch(f *testing.F) {
	f.Add(AppendBatch(nil, BatchMember{Flag: 1, Properties: "k\x01v", Body: []byte("body")}))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xFF\xFF\xFF\xFF"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		members, err := DecodeBatch(raw)
		if err != nil {
			return
		}
		var again []byte
		for _, m := range members {
			again = AppendBatch(again, m)
		}
		require.Len(t, again, len(raw))
	})
}
