package record

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
)

// PositionOf returns the place in the commit log that an offset id names. It
// reports false for other text, such as a unique key of the same length.
func PositionOf(id string) (position int64, ok bool) {
	_, position, err := ParseMessageID(id)
	if err != nil {
		return 0, false
	}
	raw, _ := hex.DecodeString(id) // it has just been parsed
	port := binary.BigEndian.Uint32(raw[len(raw)-12:])
	return position, port <= 0xFFFF && position >= 0
}

// HasID reports whether r is the message of a topic that a unique key or an offset id
// names. An offset id also names one that is parked on its way to the topic.
func (r *Record) HasID(topic, id string) bool {
	if _, isOffsetID := PositionOf(id); !isOffsetID {
		return r.Properties.Get(PropertyUniqueKey) == id
	}
	return strings.EqualFold(r.ID(), id) && (r.Topic == topic || r.Properties.Get(PropertyRealTopic) == topic)
}
