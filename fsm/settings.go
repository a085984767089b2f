package fsm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Setting is a setting that shapes the state, and so is part of it. It is
// named and spelled as in broker.conf.
type Setting struct {
	Name  string
	Value string
}

func codeSetting(c *codec.Codec, s *Setting) {
	codec.Text(c, &s.Name)
	codec.Text(c, &s.Value)
}

// settings is the parsed form of every Setting.
type settings struct {
	levels         []time.Duration
	segmentBytes   int64
	reserveTime    time.Duration
	warningPercent int
	cleanForcibly  bool
	forcePercent   int
	maxVersion     Version

	stopSlowGroups bool
	slowBytes      int64
}

type settingRule struct {
	Setting // with its default, which no release may change
	since   Version
	// parse stores a value, and returns its canonical spelling.
	parse func(s *settings, text string) (string, error)
}

var settingRules = []settingRule{
	{Setting{"messageDelayLevel", "1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h"}, version1, parseLevels},
	{Setting{"mappedFileSizeCommitLog", "1073741824"}, version1, parseSegmentBytes},
	{Setting{"fileReservedTime", "72"}, version1, parseReserveTime},
	{Setting{"diskMaxUsedSpaceRatio", "75"}, version1, parsePercent(func(s *settings) *int { return &s.warningPercent })},
	{Setting{"disableConsumeIfConsumerReadSlowly", "false"}, version1, parseBool(func(s *settings) *bool { return &s.stopSlowGroups })},
	{Setting{"consumerFallbehindThreshold", "17179869184"}, version1, parseSlowBytes},
	{Setting{"cleanFileForciblyEnable", "false"}, version2, parseBool(func(s *settings) *bool { return &s.cleanForcibly })},
	{Setting{"diskSpaceCleanForciblyRatio", "85"}, version2, parsePercent(func(s *settings) *int { return &s.forcePercent })},
	{Setting{"maxActiveVersion", "0"}, version2, parseMaxVersion},
}

// sinceOf returns the first version that has all of some settings.
func sinceOf(settings ...Setting) (since Version) {
	for _, rule := range settingRules {
		if slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == rule.Name }) {
			since = max(since, rule.since)
		}
	}
	return since
}

// Known returns those of some settings that this version has.
func (v Version) Known(settings []Setting) []Setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool { return sinceOf(s) > v })
}

// DefaultSettings returns every setting with its default value.
func DefaultSettings() []Setting {
	defaults := make([]Setting, len(settingRules))
	for i, rule := range settingRules {
		defaults[i] = rule.Setting
	}
	return defaults
}

// ParseSetting checks a value, and returns it in the one spelling by which
// values are compared.
func ParseSetting(name, value string) (Setting, error) { return new(settings).set(name, value) }

func (s *settings) set(name, value string) (Setting, error) {
	var names []string
	for _, rule := range settingRules {
		names = append(names, rule.Name)
		if rule.Name != name {
			continue
		}
		canonical, err := rule.parse(s, value)
		if err != nil {
			return Setting{}, fmt.Errorf("%w %s: %w", ErrInvalid, name, err)
		}
		return Setting{name, canonical}, nil
	}
	return Setting{}, fmt.Errorf("%w setting %.60q: a running cluster can change only %s", ErrInvalid, name, strings.Join(names, ", "))
}

func parseSettings(values []Setting) (s settings, err error) {
	for _, setting := range overlay(DefaultSettings(), values) {
		if _, err := s.set(setting.Name, setting.Value); err != nil {
			return settings{}, err
		}
	}
	return s, nil
}

// overlay returns a copy of base with changes made.
func overlay(base, changes []Setting) []Setting {
	merged := slices.Clone(base)
	for _, change := range changes {
		if i := slices.IndexFunc(merged, func(s Setting) bool { return s.Name == change.Name }); i >= 0 {
			merged[i] = change
		} else {
			merged = append(merged, change)
		}
	}
	return merged
}

func parseSegmentBytes(s *settings, text string) (string, error) {
	const least = 64 << 10
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least {
		return "", fmt.Errorf("%.40q is not a number of bytes from %d up", text, least)
	}
	s.segmentBytes = n
	return strconv.FormatInt(n, 10), nil
}

// parseReserveTime takes RocketMQ's bare number of hours, or a number with a unit.
func parseReserveTime(s *settings, text string) (_ string, err error) {
	if s.reserveTime, err = parseDelay(text + "h"); err != nil {
		s.reserveTime, err = parseDelay(text)
	}
	if err != nil || s.reserveTime < time.Second {
		return "", fmt.Errorf("%.40q is not a whole number of hours, or a time such as 90s or 7d, from one second to ten years", text)
	}
	if s.reserveTime%time.Hour == 0 {
		return strconv.FormatInt(int64(s.reserveTime/time.Hour), 10), nil
	}
	return formatDelay(s.reserveTime), nil
}

func parsePercent(field func(*settings) *int) func(*settings, string) (string, error) {
	return func(s *settings, text string) (string, error) {
		percent, err := strconv.Atoi(text)
		if err != nil || percent < 1 || percent > 100 {
			return "", fmt.Errorf("%.40q is not a percentage from 1 to 100, which switches it off", text)
		}
		*field(s) = percent
		return strconv.Itoa(percent), nil
	}
}

func parseBool(field func(*settings) *bool) func(*settings, string) (string, error) {
	return func(s *settings, text string) (string, error) {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return "", fmt.Errorf("%.40q is not true or false", text)
		}
		*field(s) = on
		return strconv.FormatBool(on), nil
	}
}

func parseMaxVersion(s *settings, text string) (string, error) {
	v, err := strconv.ParseUint(text, 10, 8)
	if err != nil || Version(v) == version1 {
		return "", fmt.Errorf("%.40q is not a version from 2 up, or 0 for no limit", text)
	}
	s.maxVersion = Version(v)
	return strconv.FormatUint(v, 10), nil
}

func parseSlowBytes(s *settings, text string) (_ string, err error) {
	if s.slowBytes, err = strconv.ParseInt(text, 10, 64); err != nil || s.slowBytes < 1 {
		return "", fmt.Errorf("%.40q is not a number of bytes from 1 up", text)
	}
	return strconv.FormatInt(s.slowBytes, 10), nil
}

// SlowGroupLimit returns how many bytes a group may fall behind the end of the
// log before it is switched off, and whether any group is to be.
func (v *View) SlowGroupLimit() (bytes int64, enforced bool) {
	return v.own.settings.slowBytes, v.own.settings.stopSlowGroups
}

type delayUnit struct {
	suffix string
	length time.Duration
}

// delayUnits are RocketMQ's, and milliseconds. The longest comes first.
var delayUnits = []delayUnit{
	{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond},
}

func parseLevels(s *settings, text string) (string, error) {
	items := strings.Fields(text)
	if len(items) == 0 || len(items) > MaxLevels {
		return "", fmt.Errorf("it has %d levels; give 1 to %d, as in \"1s 30s 5m 2h\"", len(items), MaxLevels)
	}
	s.levels = make([]time.Duration, len(items))
	for i, item := range items {
		delay, err := parseDelay(item)
		if err != nil {
			return "", fmt.Errorf("level %d is %.40q: %w", i+1, item, err)
		}
		s.levels[i], items[i] = delay, formatDelay(delay)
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
func (v *View) LevelTable() []string {
	table := make([]string, len(v.own.settings.levels))
	for i, delay := range v.own.settings.levels {
		table[i] = formatDelay(delay)
	}
	return table
}
