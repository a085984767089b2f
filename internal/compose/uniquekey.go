package compose

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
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
