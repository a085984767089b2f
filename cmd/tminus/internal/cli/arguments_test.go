package cli

import (
	"testing"
	"time"
	_ "time/tzdata" // so that the test needs no zone files

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for text, want := range map[string]string{
		"2027-01-01T09:00:00+03:00": "2027-01-01T06:00:00Z",
		"2027-01-01 09:00:00 +0300": "2027-01-01T06:00:00Z",
		"2027-01-01t09:00:00.25z":   "2027-01-01T09:00:00.25Z",
		"2027-01-01 09:00":          "2027-01-01T08:00:00Z",
		"2027-07-01T09:00:00":       "2027-07-01T07:00:00Z",
		"2027-10-31T03:00":          "2027-10-31T02:00:00Z",
		"2027-10-31T02:30:00+02:00": "2027-10-31T00:30:00Z",
	} {
		got, err := parseTime(text, berlin)
		require.NoError(t, err)
		assert.Equal(t, want, got.UTC().Format(time.RFC3339Nano), text)
	}
	for text, want := range map[string]string{
		"2027-10-31T02:30": "write 2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00",
		"2027-03-28T02:30": "does not exist",
		"01/02/2027 09:00": "is not a time",
		"2027-01-01":       "is not a time",
		"2027-02-30T09:00": "is not a time",
	} {
		_, err := parseTime(text, berlin)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestParseTimeOrDelay(t *testing.T) {
	now := time.Date(2027, time.January, 1, 9, 0, 0, 0, time.FixedZone("", 3600))
	for _, text := range []string{"1d2h", "2027-01-02 11:00", "2027-01-02T10:00:00Z"} {
		got, err := parseTimeOrDelay(text, now)
		require.NoError(t, err)
		assert.Equal(t, 26*time.Hour, got.Sub(now), text)
	}
	for text, want := range map[string]string{"tomorrow": "is not a duration", "2027-01-02": "is not a time"} {
		_, err := parseTimeOrDelay(text, now)
		assert.ErrorContains(t, err, want, text)
	}
}
