package record

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"net/netip"

	"github.com/tminusmq/tminus/transport/internal/wire"
)

// SysFlag is a message's system flags.
type SysFlag int32

// The system flags, and the values that the two masks select among.
const (
	FlagCompressed  SysFlag = 0x1
	FlagTransaction SysFlag = 0xC   // mask of the transaction state
	FlagCodec       SysFlag = 0x700 // mask; 0 means zlib too

	FlagPrepared   SysFlag = 0x4
	FlagCommitted  SysFlag = 0x8
	FlagRolledBack SysFlag = 0xC

	CodecLZ4  SysFlag = 0x100
	CodecZstd SysFlag = 0x200
	CodecZlib SysFlag = 0x300

	flagBornIPv6  SysFlag = 0x10
	flagStoreIPv6 SysFlag = 0x20
)

const (
	recordMagic = 0xDAA320A7
	// longTopicMagic marks a record whose topic length takes two bytes.
	// RocketMQ 5 writes them; older clients cannot read them, so we do not.
	longTopicMagic = 0xDAA320AB
)

// Record is a stored message.
type Record struct {
	Topic       string
	QueueID     int32
	QueueOffset int64
	Position    int64 // where the record starts in the commit log
	Origin      int64 // the Position of the parked record that this one was released from, or 0

	Flag           int32 // the application's own
	SysFlag        SysFlag
	BornMillis     int64
	BornHost       netip.AddrPort
	StoreMillis    int64
	StoreHost      netip.AddrPort
	ReconsumeTimes int32
	Properties     Properties
	Body           []byte
}

// ID returns the id that names r by its place in the commit log.
func (r *Record) ID() string { return MessageID(r.StoreHost, r.Position) }

// MessageID returns what RocketMQ calls an offset message id.
func MessageID(storeHost netip.AddrPort, position int64) string {
	const digits = "0123456789ABCDEF"
	id := make([]byte, 0, 56)
	for _, b := range binary.BigEndian.AppendUint64(appendHost(make([]byte, 0, 28), storeHost), uint64(position)) {
		id = append(id, digits[b>>4], digits[b&0xF])
	}
	return string(id)
}

// ParseMessageID undoes [MessageID].
func ParseMessageID(id string) (storeHost netip.AddrPort, position int64, err error) {
	raw, err := hex.DecodeString(id)
	if err != nil || len(raw) != 16 && len(raw) != 28 {
		return netip.AddrPort{}, 0, wire.Malformed("message id", "%.60q is not 32 or 56 hexadecimal digits", id)
	}
	c := wire.Cursor{Rest: raw}
	return c.Host(len(raw) == 28), c.Int64(), nil
}

// Append appends r's wire form to dst. The caller has checked the topic with
// [transport.CheckTopic] and the properties against [MaxPropertiesBytes].
func (r *Record) Append(dst []byte) []byte {
	sysFlag := r.SysFlag &^ (flagBornIPv6 | flagStoreIPv6)
	if isIPv6(r.BornHost) {
		sysFlag |= flagBornIPv6
	}
	if isIPv6(r.StoreHost) {
		sysFlag |= flagStoreIPv6
	}
	be, start := binary.BigEndian, len(dst)
	dst = be.AppendUint32(dst, 0) // the size, known at the end
	dst = be.AppendUint32(dst, recordMagic)
	dst = be.AppendUint32(dst, crc32.ChecksumIEEE(r.Body)&0x7FFFFFFF)
	dst = be.AppendUint32(dst, uint32(r.QueueID))
	dst = be.AppendUint32(dst, uint32(r.Flag))
	dst = be.AppendUint64(dst, uint64(r.QueueOffset))
	dst = be.AppendUint64(dst, uint64(r.Position))
	dst = be.AppendUint32(dst, uint32(sysFlag))
	dst = appendHost(be.AppendUint64(dst, uint64(r.BornMillis)), r.BornHost)
	dst = appendHost(be.AppendUint64(dst, uint64(r.StoreMillis)), r.StoreHost)
	dst = be.AppendUint32(dst, uint32(r.ReconsumeTimes))
	dst = be.AppendUint64(dst, uint64(r.Origin))
	dst = append(be.AppendUint32(dst, uint32(len(r.Body))), r.Body...)
	dst = append(append(dst, byte(len(r.Topic))), r.Topic...)
	dst = append(be.AppendUint16(dst, uint16(len(r.Properties))), r.Properties...)
	be.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// Decode reads the record at the start of src, and returns what follows
// it. The record's body shares src's memory.
func Decode(src []byte) (r Record, rest []byte, err error) {
	c := wire.Cursor{Rest: src}
	size, magic := int(c.Int32()), uint32(c.Int32())
	if magic != recordMagic && magic != longTopicMagic {
		return Record{}, nil, wire.Malformed("record", "its magic number is %#x", magic)
	}
	c.Take(4) // the body's checksum; the commit log keeps one of the whole record
	r.QueueID, r.Flag = c.Int32(), c.Int32()
	r.QueueOffset, r.Position = c.Int64(), c.Int64()
	r.SysFlag = SysFlag(c.Int32())
	r.BornMillis, r.BornHost = c.Int64(), c.Host(r.SysFlag&flagBornIPv6 != 0)
	r.StoreMillis, r.StoreHost = c.Int64(), c.Host(r.SysFlag&flagStoreIPv6 != 0)
	r.SysFlag &^= flagBornIPv6 | flagStoreIPv6
	r.ReconsumeTimes = c.Int32()
	r.Origin = c.Int64()
	r.Body = c.Take(int(c.Int32()))
	topicBytes := int(c.Uint8())
	if magic == longTopicMagic {
		topicBytes = topicBytes<<8 | int(c.Uint8())
	}
	r.Topic = string(c.Take(topicBytes))
	r.Properties = Properties(c.Take(int(c.Int16())))
	if c.Short || size != len(src)-len(c.Rest) {
		return Record{}, nil, wire.Malformed("record", "its fields do not fill the %d bytes that it claims", size)
	}
	return r, c.Rest, nil
}

// DecodeAll reads records laid end to end, as in a pull reply.
func DecodeAll(src []byte) ([]Record, error) {
	var records []Record
	for len(src) > 0 {
		r, rest, err := Decode(src)
		if err != nil {
			return nil, err
		}
		records, src = append(records, r), rest
	}
	return records, nil
}

func isIPv6(host netip.AddrPort) bool { return host.Addr().Unmap().Is6() }

func appendHost(dst []byte, host netip.AddrPort) []byte {
	addr := host.Addr().Unmap()
	if !addr.IsValid() {
		addr = netip.IPv4Unspecified()
	}
	return binary.BigEndian.AppendUint32(append(dst, addr.AsSlice()...), uint32(host.Port()))
}

// MaxBodyBytes is the largest body that any broker takes. With its record, it fits one frame.
const MaxBodyBytes = 15 << 20
