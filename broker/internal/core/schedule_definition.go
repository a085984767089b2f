package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/schedule/recurrence"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// A schedule's message lies in the index, and a burst makes thousands of copies in one step.
const (
	maxScheduleBodyBytes       = 32 << 10
	maxSchedulePropertiesBytes = 4 << 10
	maxScheduleKeys            = 8
)

func checkScheduleRef(r transport.ScheduleRef) error {
	if err := cmp.Or(transport.CheckScheduleName(r.Name), transport.CheckTopic(r.Topic)); err != nil {
		return invalidf("%v", err)
	}
	return nil
}

// definitionOf checks a schedule, and returns the parts of its command that need no state.
func (c *call) definitionOf(s transport.Schedule) (*command.PutSchedule, error) {
	if err := checkScheduleRef(transport.ScheduleRef{Name: s.Name, Topic: s.Topic}); err != nil {
		return nil, err
	}
	if isRetryTopic(s.Topic) || strings.HasPrefix(s.Topic, transport.DeadLetterPrefix) {
		return nil, invalidf("the topic %q belongs to a consumer group, and can have no schedule", s.Topic)
	}
	timing, timingErr := c.timingOf(s)
	template, templateErr := c.templateOf(s)
	if err := cmp.Or(timingErr, templateErr); err != nil {
		return nil, invalidf("%v", err)
	}
	return &command.PutSchedule{Name: s.Name, Topic: s.Topic, Timing: timing, Template: template}, nil
}

func (c *call) timingOf(s transport.Schedule) (command.Timing, error) {
	t := command.Timing{
		Every: time.Duration(s.Every), Cron: s.Cron, Zone: s.Zone, Count: s.Count, Missed: cmp.Or(s.Missed, transport.MissedAll),
	}
	if !s.Start.IsZero() {
		t.Start = millis.Ceil(s.Start)
	}
	if !s.End.IsZero() {
		t.End = s.End.UnixMilli()
	}
	switch {
	case t.Missed != transport.MissedAll && t.Missed != transport.MissedLatest && t.Missed != transport.MissedNone:
		return t, fmt.Errorf("missed is %.20q; it must be all, latest or none", t.Missed)
	case t.Count < 0:
		return t, fmt.Errorf("the count is %d; it must be at least 1, or 0 for no limit", t.Count)
	case !s.Start.IsZero() && t.Start < minDueMillis, !s.End.IsZero() && t.End < minDueMillis:
		return t, errors.New("the start or the end is before 1974, as happens when seconds are taken for milliseconds")
	case s.Start.After(c.cluster.Now().Add(command.MaxDelay)):
		return t, fmt.Errorf("the start is in %d; it can be at most ten years from now", s.Start.Year())
	case s.End.Year() > lastScheduleYear:
		return t, fmt.Errorf("the end is after the year %d; for none, leave it out", lastScheduleYear)
	}
	_, err := recurrence.Parse(t)
	return t, err
}

// lastScheduleYear keeps an end within what RFC 3339 can say, in any zone.
const lastScheduleYear = 9998

// firstAfter refuses a timing that has no occurrence after a time.
func firstAfter(t command.Timing, afterMillis int64) (int64, error) {
	end := t.End
	t.End = 0
	rule, err := recurrence.Parse(t)
	if err != nil {
		return 0, invalidf("%v", err)
	}
	switch next := rule.After(afterMillis); {
	case next == 0:
		return 0, invalidf("the cron expression %q can never fire: the calendar has no such time", t.Cron)
	case end != 0 && next > end:
		return 0, invalidf("the schedule would never fire: its next time, %s, is after its end, %s",
			scheduleTime(next).Format(time.RFC3339), scheduleTime(end).Format(time.RFC3339))
	default:
		return next, nil
	}
}

func (c *call) templateOf(s transport.Schedule) (t command.Template, err error) {
	maxBody := min(maxScheduleBodyBytes, c.config.MaxMessageBytes)
	switch {
	case len(s.Body) == 0:
		return t, errors.New("the body is empty; give it at least one byte")
	case int64(len(s.Body)) > maxBody:
		return t, fmt.Errorf("the body has %d bytes; the limit for a schedule is %d", len(s.Body), maxBody)
	}
	t.Body = string(s.Body)
	t.Properties, err = propertiesOfSchedule(s)
	return t, err
}

func propertiesOfSchedule(s transport.Schedule) (record.Properties, error) {
	if strings.Contains(s.Tag, "||") || s.Tag != strings.TrimSpace(s.Tag) {
		return "", fmt.Errorf(`no filter could match the tag %.40q; leave out "||" and spaces at its ends`, s.Tag)
	}
	if len(s.Keys) > maxScheduleKeys {
		return "", fmt.Errorf("there are %d keys; the limit for a schedule is %d", len(s.Keys), maxScheduleKeys)
	}
	for _, key := range s.Keys {
		if key == "" || strings.Contains(key, " ") {
			return "", fmt.Errorf("the key %.40q is not one word; give each key by itself, with no space in it", key)
		}
	}
	var all record.PropertiesBuilder
	err := cmp.Or(all.Add(record.PropertyTags, s.Tag), all.Add(record.PropertyKeys, strings.Join(s.Keys, " ")))
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		switch {
		case record.IsSystemProperty(name) || strings.HasPrefix(name, record.OwnPrefix):
			return "", fmt.Errorf("the property name %.40q belongs to the protocol; choose another", name)
		case s.Properties[name] == "":
			return "", fmt.Errorf("the property %.40q has no value, and would be dropped; leave it out", name)
		}
		err = cmp.Or(err, all.Add(name, s.Properties[name]))
	}
	switch p := all.Properties(); {
	case err != nil:
		return "", err
	case len(p) > maxSchedulePropertiesBytes:
		return "", fmt.Errorf("the tag, keys and properties take %d bytes; the limit for a schedule is %d", len(p), maxSchedulePropertiesBytes)
	case !utf8.ValidString(string(p)):
		return "", errors.New("the tag, a key or a property is not UTF-8; encode it, or put it in the body")
	default:
		return storedProperties(p, command.Delay{}, false), nil
	}
}

// describeSchedule undoes definitionOf, but for the message.
func describeSchedule(s fsm.Schedule) transport.Schedule {
	t := s.Timing
	return transport.Schedule{
		Name: s.Name, Topic: s.Topic, Every: transport.Interval(t.Every), Cron: t.Cron, Zone: t.Zone,
		Start: scheduleTime(t.Start), End: scheduleTime(t.End), Count: t.Count, Missed: t.Missed,
	}
}

// withTemplate undoes templateOf.
func withTemplate(s transport.Schedule, t command.Template) transport.Schedule {
	s.Tag, s.Keys, s.Body = t.Properties.Get(record.PropertyTags), slices.Collect(t.Properties.Keys()), []byte(t.Body)
	s.Properties = maps.Collect(t.Properties.All())
	maps.DeleteFunc(s.Properties, func(name, _ string) bool { return record.IsSystemProperty(name) })
	return s
}

// scheduleTime returns the zero time for 0.
func scheduleTime(unixMillis int64) time.Time {
	if unixMillis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMillis).UTC()
}
