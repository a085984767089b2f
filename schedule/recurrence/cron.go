package recurrence

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	maxCronBytes = 256

	// searchYears covers the rarest day that can be asked for: a fifth Monday in February.
	searchYears = 41

	allHours = 1<<24 - 1
)

var (
	parser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.Descriptor | cron.Extended).WithMaxSearchYears(searchYears)

	nthWeekday = regexp.MustCompile(`#[0-9]`)
)

// parseCron returns an expression's times on a clock that never changes. The library
// is not given the zone: it would fire a daily job twice on the day that clocks go back.
func parseCron(text string) (*cron.SpecSchedule, error) {
	if len(text) > maxCronBytes {
		return nil, fmt.Errorf("it has %d bytes; the limit is %d", len(text), maxCronBytes)
	}
	fields := strings.Fields(text)
	if len(fields) == 7 && fields[6] == "*" { // Quartz's "any year"
		fields = fields[:6]
	}
	if err := checkDialect(fields); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	spec, isSpec := parsed.(*cron.SpecSchedule)
	if !isSpec {
		return nil, errors.New("it names no times of day; for an interval, use every")
	}
	spec.Location, spec.MaxSearchYears = time.UTC, searchYears
	return spec, nil
}

// checkDialect refuses what Unix cron, Quartz, Spring and EventBridge read in different ways.
func checkDialect(fields []string) error {
	switch {
	case len(fields) > 0 && strings.Contains(fields[0], "TZ="):
		return errors.New("it names a zone; give the zone by itself")
	case len(fields) > 0 && strings.HasPrefix(fields[0], "@"):
		return nil
	case len(fields) == 7:
		return errors.New("its seventh field is a year, as in Quartz; leave that out, and give a start and an end")
	case len(fields) != 5 && len(fields) != 6:
		return fmt.Errorf("it needs five fields (minute, hour, day, month, weekday), or six with the second first, and has %d", len(fields))
	}
	dayAt, weekdayAt := len(fields)-3, len(fields)-1
	for i, field := range fields {
		if slices.Contains(strings.Split(field, ","), "") {
			return fmt.Errorf("the list %q has an empty item", field)
		}
		if strings.Contains(field, "?") && (field != "?" || i != dayAt && i != weekdayAt) {
			return errors.New("? can only stand for the day or the weekday; of six fields the first is the second, and none is a year as in EventBridge")
		}
	}
	isAny := func(field string) bool { return field == "*" || field == "?" }
	day, weekday := fields[dayAt], fields[weekdayAt]
	switch {
	case len(fields) == 6 && strings.ContainsAny(nthWeekday.ReplaceAllString(weekday, ""), "0123456789"):
		return fmt.Errorf("its weekday %q has a number, and 1 is Sunday in Quartz but Monday in Spring; write names, such as MON-FRI or FRI#L", weekday)
	case !isAny(day) && !isAny(weekday):
		return errors.New("it has both a day and a weekday, which means either in Unix cron but both in Spring; use two schedules, or a form such as MON#1")
	}
	return nil
}
