package codec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/tminusmq/tminus/transport/record"
)

// UniqueKey returns the id of the index-th message of a send. It depends on
// nothing else, so a repeat of the send names the same messages.
//
// The layout suits RocketMQ's tools. They read bytes 4 to 7 as a port, to see
// if an id is an offset id, so those are never one. They read bytes 10 to 13 as
// the time since the month began, and search from then on, so those are small.
func UniqueKey(topic, idempotencyKey string, index int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", topic, index, idempotencyKey))
	id := sum[:16]
	id[4] |= 0x80
	id[10], id[11] = 0, 0
	return strings.ToUpper(hex.EncodeToString(id))
}

// Position returns the place in the commit log that an offset id names. It
// reports false for other text, such as a unique key of the same length.
func Position(id string) (position int64, ok bool) {
	_, position, err := record.ParseMessageID(id)
	if err != nil {
		return 0, false
	}
	raw, _ := hex.DecodeString(id) // it has just been parsed
	port := binary.BigEndian.Uint32(raw[len(raw)-12:])
	return position, port <= 0xFFFF && position >= 0
}
