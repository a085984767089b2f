package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// likelyMeant returns the key that text is a slip for, if there is one. RocketMQ has
// hundreds of keys that share their words with ours and mean something else, so a
// slip is no more than the wrong case and a letter or two.
func likelyMeant(text string, keys []string) (meant string, isSlip bool) {
	text = strings.ToLower(fmt.Sprintf("%.100s", text))
	least := 0
	for _, key := range keys {
		edits := levenshtein.ComputeDistance(text, strings.ToLower(key))
		if edits <= maxEdits(key) && (meant == "" || edits < least) {
			meant, least = key, edits
		}
	}
	return meant, meant != ""
}

// maxEdits is lower for a short key, which two edits turn into another word.
func maxEdits(key string) int {
	if len(key) < 8 {
		return 1
	}
	return 2
}
