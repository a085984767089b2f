package command

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

type delayUnit struct {
	suffix string
	length time.Duration
}

// delayUnits are RocketMQ's, and milliseconds. The longest comes first.
var delayUnits = []delayUnit{
	{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond},
}

func parseLevels(s *Settings, text string) (string, error) {
	items := strings.Fields(text)
	if len(items) == 0 || len(items) > MaxLevels {
		return "", fmt.Errorf("it has %d levels; give 1 to %d, as in \"1s 30s 5m 2h\"", len(items), MaxLevels)
	}
	s.Levels = make([]time.Duration, len(items))
	for i, item := range items {
		delay, err := parseDelay(item)
		if err != nil {
			return "", fmt.Errorf("level %d is %.40q: %w", i+1, item, err)
		}
		s.Levels[i], items[i] = delay, formatDelay(delay)
	}
	return strings.Join(items, " "), nil
}

func parseDelay(text string) (time.Duration, error) {
	for _, unit := range delayUnits {
		digits, hasUnit := strings.CutSuffix(text, unit.suffix)
		if n, err := strconv.ParseUint(digits, 10, 64); hasUnit && err == nil {
			if n > uint64(MaxDelay/unit.length) {
				return 0, errors.New("the limit is ten years")
			}
			return time.Duration(n) * unit.length, nil
		}
	}
	return 0, errors.New("write a whole number and one of ms, s, m, h or d, with spaces between levels")
}

func formatDelay(delay time.Duration) string {
	for _, unit := range delayUnits {
		if delay > 0 && delay%unit.length == 0 {
			return strconv.FormatInt(int64(delay/unit.length), 10) + unit.suffix
		}
	}
	return "0s"
}

// LevelTable returns the delay of each level, as messageDelayLevel spells it.
func (s *Settings) LevelTable() []string {
	table := make([]string, len(s.Levels))
	for i, delay := range s.Levels {
		table[i] = formatDelay(delay)
	}
	return table
}
