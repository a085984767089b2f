package transport

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/duration"
)

// The limits of a [Backoff].
const (
	MaxRetryDelay  = 12 * time.Hour
	maxRetryDelays = 64
)

// Backoff lists the delays before a message's retries, from the first on. The last
// repeats, so one alone is a fixed delay. As text it has the form of [ParseBackoff].
type Backoff []time.Duration

// ExponentialBackoff multiplies the delay at each retry, from first up to longest.
func ExponentialBackoff(first, longest time.Duration, multiplier float64) (Backoff, error) {
	if err := (Backoff{first, longest}).Check(); err != nil {
		return nil, err
	}
	switch {
	case longest < first:
		return nil, fmt.Errorf("the longest delay, %s, is shorter than the first, %s", longest, first)
	case multiplier == 1:
		return Backoff{first}, nil
	case !(multiplier > 1): // or it is not a number
		return nil, fmt.Errorf("the multiplier is %v; give 1 or more", multiplier)
	}
	var b Backoff
	for delay := float64(first); delay < float64(longest); delay *= multiplier {
		if len(b) == maxRetryDelays-1 {
			return nil, fmt.Errorf("it takes over %d retries to get from %s to %s; raise the multiplier", maxRetryDelays, first, longest)
		}
		b = append(b, time.Duration(delay).Round(time.Millisecond))
	}
	return append(b, longest), nil
}

// ParseBackoff reads a fixed delay ("30s"), a list ("1s,10s,5m"), or a range in which
// the delay doubles ("1s..1h") or grows by another multiplier ("1s..1hx3").
func ParseBackoff(text string) (Backoff, error) {
	if first, rest, isRange := strings.Cut(text, ".."); isRange {
		return parseExponential(first, rest)
	}
	var b Backoff
	for item := range strings.SplitSeq(text, ",") {
		delay, err := duration.Parse(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		b = append(b, delay)
	}
	return b, b.Check()
}

func parseExponential(from, rest string) (Backoff, error) {
	to, factor, hasFactor := strings.Cut(rest, "x")
	if !hasFactor {
		factor = "2"
	}
	multiplier, err := strconv.ParseFloat(factor, 64)
	if err != nil {
		return nil, fmt.Errorf("the multiplier %.20q is not a number", factor)
	}
	first, err := duration.Parse(from)
	if err != nil {
		return nil, err
	}
	longest, err := duration.Parse(to)
	if err != nil {
		return nil, err
	}
	return ExponentialBackoff(first, longest, multiplier)
}

// Check returns an error unless b is within the limits. An empty one is.
func (b Backoff) Check() error {
	if len(b) > maxRetryDelays {
		return fmt.Errorf("there are %d delays; the limit is %d, and the last one repeats", len(b), maxRetryDelays)
	}
	for _, delay := range b {
		if delay < time.Millisecond || delay > MaxRetryDelay {
			return fmt.Errorf("a retry's delay is %s; give from 1ms to %.0fh", delay, MaxRetryDelay.Hours())
		}
	}
	return nil
}

// After returns the delay that follows a message's nth failure. b must not be empty.
func (b Backoff) After(failures int32) time.Duration {
	return b[min(max(int(failures), 1), len(b))-1]
}

func (b Backoff) String() string {
	items := make([]string, len(b))
	for i, delay := range b {
		items[i] = delay.String()
		for _, unit := range []string{"m0s", "h0m"} {
			if strings.HasSuffix(items[i], unit) {
				items[i] = strings.TrimSuffix(items[i], unit[1:])
			}
		}
	}
	return strings.Join(items, ",")
}

// MarshalText implements [encoding.TextMarshaler].
func (b Backoff) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Backoff) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBackoff(string(text))
	return err
}
