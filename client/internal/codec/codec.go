// Package codec holds a convention that RocketMQ's clients share among
// themselves, unseen by the broker: the hash of a string.
package codec

import "unicode/utf16"

// JavaHash is Java's String.hashCode.
func JavaHash(text string) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(text)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}
