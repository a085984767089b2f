package command

import (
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

// CodeSetting describes a setting's fields.
func CodeSetting(c *codec.Codec, s *Setting) {
	codec.Text(c, &s.Name)
	codec.Text(c, &s.Value)
}

// Settings is the parsed form of every Setting.
type Settings struct {
	Levels         []time.Duration
	SegmentBytes   int64
	ReserveTime    time.Duration
	WarningPercent int
	CleanForcibly  bool
	ForcePercent   int
	MaxVersion     Version

	StopSlowGroups bool
	SlowBytes      int64
}

type settingRule struct {
	Setting // with its default, which no release may change
	since   Version
	// parse stores a value, and returns its canonical spelling.
	parse func(s *Settings, text string) (string, error)
}

var settingRules = []settingRule{
	{Setting{"messageDelayLevel", "1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h"}, Version1, parseLevels},
	{Setting{"mappedFileSizeCommitLog", "1073741824"}, Version1, parseSegmentBytes},
	{Setting{"fileReservedTime", "72"}, Version1, parseReserveTime},
	{Setting{"diskMaxUsedSpaceRatio", "75"}, Version1, parsePercent(func(s *Settings) *int { return &s.WarningPercent })},
	{Setting{"disableConsumeIfConsumerReadSlowly", "false"}, Version1, parseBool(func(s *Settings) *bool { return &s.StopSlowGroups })},
	{Setting{"consumerFallbehindThreshold", "17179869184"}, Version1, parseSlowBytes},
	{Setting{"cleanFileForciblyEnable", "false"}, Version2, parseBool(func(s *Settings) *bool { return &s.CleanForcibly })},
	{Setting{"diskSpaceCleanForciblyRatio", "85"}, Version2, parsePercent(func(s *Settings) *int { return &s.ForcePercent })},
	{Setting{"maxActiveVersion", "0"}, Version2, parseMaxVersion},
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
func ParseSetting(name, value string) (Setting, error) { return new(Settings).set(name, value) }

func (s *Settings) set(name, value string) (Setting, error) {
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

// ParseSettings parses some values, and gives the other settings their defaults.
func ParseSettings(values []Setting) (s Settings, err error) {
	for _, setting := range Overlay(DefaultSettings(), values) {
		if _, err := s.set(setting.Name, setting.Value); err != nil {
			return Settings{}, err
		}
	}
	return s, nil
}

// Overlay returns a copy of base with changes made.
func Overlay(base, changes []Setting) []Setting {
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

func parseSegmentBytes(s *Settings, text string) (string, error) {
	const least = 64 << 10
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least {
		return "", fmt.Errorf("%.40q is not a number of bytes from %d up", text, least)
	}
	s.SegmentBytes = n
	return strconv.FormatInt(n, 10), nil
}

// parseReserveTime takes RocketMQ's bare number of hours, or a number with a unit.
func parseReserveTime(s *Settings, text string) (_ string, err error) {
	if s.ReserveTime, err = parseDelay(text + "h"); err != nil {
		s.ReserveTime, err = parseDelay(text)
	}
	if err != nil || s.ReserveTime < time.Second {
		return "", fmt.Errorf("%.40q is not a whole number of hours, or a time such as 90s or 7d, from one second to ten years", text)
	}
	if s.ReserveTime%time.Hour == 0 {
		return strconv.FormatInt(int64(s.ReserveTime/time.Hour), 10), nil
	}
	return formatDelay(s.ReserveTime), nil
}

func parsePercent(field func(*Settings) *int) func(*Settings, string) (string, error) {
	return func(s *Settings, text string) (string, error) {
		percent, err := strconv.Atoi(text)
		if err != nil || percent < 1 || percent > 100 {
			return "", fmt.Errorf("%.40q is not a percentage from 1 to 100, which switches it off", text)
		}
		*field(s) = percent
		return strconv.Itoa(percent), nil
	}
}

func parseBool(field func(*Settings) *bool) func(*Settings, string) (string, error) {
	return func(s *Settings, text string) (string, error) {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return "", fmt.Errorf("%.40q is not true or false", text)
		}
		*field(s) = on
		return strconv.FormatBool(on), nil
	}
}

func parseMaxVersion(s *Settings, text string) (string, error) {
	v, err := strconv.ParseUint(text, 10, 8)
	if err != nil || Version(v) == Version1 {
		return "", fmt.Errorf("%.40q is not a version from 2 up, or 0 for no limit", text)
	}
	s.MaxVersion = Version(v)
	return strconv.FormatUint(v, 10), nil
}

func parseSlowBytes(s *Settings, text string) (_ string, err error) {
	if s.SlowBytes, err = strconv.ParseInt(text, 10, 64); err != nil || s.SlowBytes < 1 {
		return "", fmt.Errorf("%.40q is not a number of bytes from 1 up", text)
	}
	return strconv.FormatInt(s.SlowBytes, 10), nil
}
