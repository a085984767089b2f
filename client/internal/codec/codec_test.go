package codec

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJavaHash(t *testing.T) {
	for text, want := range map[string]int32{"": 0, "Aa": 2112, "BB": 2112, "hello": 99162322, "😀": 0xD83D*31 + 0xDE00} {
		assert.Equal(t, want, JavaHash(text), text)
	}
}
