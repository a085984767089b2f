package transport

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBackoffsAsText(t *testing.T) {
	for text, want := range map[string]string{
		"30s":              "30s",
		"10ms, 90s,10m,2h": "10ms,1m30s,10m,2h",
		"1s..10s":          "1s,2s,4s,8s,10s",
		"1s..9sx3":         "1s,3s,9s",
		"1s..3sx1.5":       "1s,1.5s,2.25s,3s",
		"1s..1hx1":         "1s",
	} {
		b, err := ParseBackoff(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, b.String())
	}
	for text, cause := range map[string]string{
		"":                               "not a duration",
		"1s,,2s":                         "not a duration",
		"0s":                             "from 1ms to 12h",
		"1s..1d":                         "from 1ms to 12h",
		"1m..1s":                         "shorter than the first",
		"1s..1mx0.5":                     "give 1 or more",
		"1s..1mxNaN":                     "give 1 or more",
		"1s..1mx":                        "not a number",
		"1s..1hx1.01":                    "raise the multiplier",
		strings.Repeat("1s,", 64) + "1s": "the limit is 64",
	} {
		_, err := ParseBackoff(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestTheLastDelayRepeats(t *testing.T) {
	b := Backoff{time.Second, time.Minute}
	assert.Equal(t, Backoff{time.Second, time.Second, time.Minute, time.Minute}, Backoff{b.After(-1), b.After(1), b.After(2), b.After(99)})
}
