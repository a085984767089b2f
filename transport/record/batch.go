package record

import (
	"encoding/binary"

	"github.com/tminusmq/tminus/transport/internal/wire"
)

// MaxBatchMembers limits the messages of one batch.
const MaxBatchMembers = 1 << 14

// memberOverheadBytes is the size of a member with no body and no properties.
const memberOverheadBytes = 22

// BatchMember is one message in the body of a batch send.
type BatchMember struct {
	Flag       int32
	Properties Properties
	Body       []byte
}

// AppendBatch appends one member to the body of a batch send. The caller has
// checked the properties against [MaxPropertiesBytes].
func AppendBatch(dst []byte, m BatchMember) []byte {
	be := binary.BigEndian
	dst = be.AppendUint32(dst, uint32(memberOverheadBytes+len(m.Body)+len(m.Properties)))
	dst = be.AppendUint64(dst, 0) // a magic number and a checksum that nobody fills in
	dst = be.AppendUint32(dst, uint32(m.Flag))
	dst = append(be.AppendUint32(dst, uint32(len(m.Body))), m.Body...)
	return append(be.AppendUint16(dst, uint16(len(m.Properties))), m.Properties...)
}

// DecodeBatch reads the body of a batch send. The members share src's memory.
func DecodeBatch(src []byte) ([]BatchMember, error) {
	var members []BatchMember
	for c := (wire.Cursor{Rest: src}); len(c.Rest) > 0; {
		if len(members) == MaxBatchMembers {
			return nil, wire.Malformed("batch", "it has more than %d messages; split it", MaxBatchMembers)
		}
		c.Take(12) // size, magic number and checksum
		m := BatchMember{Flag: c.Int32()}
		m.Body = c.Take(int(c.Int32()))
		m.Properties = Properties(c.Take(int(c.Int16())))
		if c.Short {
			return nil, wire.Malformed("batch", "message %d runs past the end of the body", len(members)+1)
		}
		members = append(members, m)
	}
	return members, nil
}
