// Package duration reads the durations that users type, in commands and in the HTTP API.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^([0-9.]+)d(.*)$`)

// Parse reads a duration as Go does, and also days of 24 hours.
func Parse(text string) (time.Duration, error) {
	days, rest := "0", text
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, rest = parts[1], "0s"+parts[2]
	}
	hourPerDay, daysErr := time.ParseDuration(days + "h")
	d, err := time.ParseDuration(rest)
	if daysErr != nil || err != nil || d < 0 || hourPerDay > (math.MaxInt64-d)/24 {
		return 0, fmt.Errorf("%.40q is not a duration such as 500ms, 30s, 90m, 2h or 1d12h", text)
	}
	return hourPerDay*24 + d, nil
}

// ParseSigned is [Parse] for a duration that may start with a minus.
func ParseSigned(text string) (time.Duration, error) {
	magnitude, negative := strings.CutPrefix(text, "-")
	d, err := Parse(magnitude)
	if negative {
		return -d, err
	}
	return d, err
}
