package recurrence

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

const layout = "2006-01-02 15:04:05Z07:00"

func at(t *testing.T, text string) time.Time {
	parsed, err := time.Parse(layout, text)
	require.NoError(t, err)
	return parsed
}

func TestTheTimesOfAnExpression(t *testing.T) {
	for _, c := range []struct {
		name, cron, zone, after string
		want                    []string
	}{
		{"weekdays", "0 9 * * MON-FRI", "Europe/Berlin", "2030-01-04 08:59:59+01:00", []string{"2030-01-04 09:00:00+01:00", "2030-01-07 09:00:00+01:00"}},
		{"Unix weekday numbers", "0 9 * * 1,7", "", "2030-01-01 00:00:00Z", []string{"2030-01-06 09:00:00Z", "2030-01-07 09:00:00Z"}},
		{"Quartz", "30 0/20 9 ? * MON#2 *", "", "2030-01-01 00:00:00Z", []string{"2030-01-14 09:00:30Z", "2030-01-14 09:20:30Z"}},
		{"the last day", "0 0 L * *", "", "2030-01-31 00:00:00Z", []string{"2030-02-28 00:00:00Z", "2030-03-31 00:00:00Z"}},
		{"the last Friday", "0 0 0 ? * FRI#L", "", "2030-01-01 00:00:00Z", []string{"2030-01-25 00:00:00Z"}},
		{"the nearest working day", "0 0 5W * *", "", "2030-01-01 00:00:00Z", []string{"2030-01-04 00:00:00Z"}},
		{"a descriptor", "@daily", "Asia/Kolkata", "2030-01-01 00:00:00Z", []string{"2030-01-02 00:00:00+05:30"}},
		{"the rarest day", "0 0 * FEB MON#5", "", "2072-03-01 00:00:00Z", []string{"2112-02-29 00:00:00Z"}},

		{"a time that never comes fires at the jump", "30 2 * * *", "Europe/Berlin", "2030-03-30 12:00:00+01:00",
			[]string{"2030-03-31 03:00:00+02:00", "2030-04-01 02:30:00+02:00"}},
		{"several of those fire as one", "0,30 2,3 * * *", "Europe/Berlin", "2030-03-30 12:00:00+01:00",
			[]string{"2030-03-31 03:00:00+02:00", "2030-03-31 03:30:00+02:00"}},
		{"a time that comes twice fires at the first", "30 2 * * *", "Europe/Berlin", "2030-10-26 12:00:00+02:00",
			[]string{"2030-10-27 02:30:00+02:00", "2030-10-28 02:30:00+01:00"}},
		{"and not at the second, if it is added in between", "30 2 * * *", "Europe/Berlin", "2030-10-27 02:10:00+01:00",
			[]string{"2030-10-28 02:30:00+01:00"}},
		{"a midnight that never comes", "0 0 * * *", "America/Sao_Paulo", "2018-11-03 12:00:00-03:00",
			[]string{"2018-11-04 01:00:00-02:00", "2018-11-05 00:00:00-02:00"}},
		{"a day that never comes", "0 9 * * *", "Pacific/Apia", "2011-12-29 12:00:00-10:00",
			[]string{"2011-12-31 00:00:00+14:00", "2011-12-31 09:00:00+14:00"}},
		{"every hour, going forward", "30 * * * *", "Europe/Berlin", "2030-03-31 01:00:00+01:00",
			[]string{"2030-03-31 01:30:00+01:00", "2030-03-31 03:30:00+02:00"}},
		{"every hour, going back", "*/30 * * * *", "Europe/Berlin", "2030-10-27 01:45:00+02:00", []string{
			"2030-10-27 02:00:00+02:00", "2030-10-27 02:30:00+02:00", "2030-10-27 02:00:00+01:00", "2030-10-27 02:30:00+01:00", "2030-10-27 03:00:00+01:00",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rule, err := Parse(command.Timing{Cron: c.cron, Zone: c.zone})
			require.NoError(t, err)
			millis := at(t, c.after).UnixMilli()
			for _, want := range c.want {
				millis = rule.After(millis)
				assert.Equal(t, want, time.UnixMilli(millis).In(rule.zone).Format(layout))
			}
		})
	}
}

// The zones change by an hour, half an hour and two hours, and at midnight.
func TestThroughAYearADailyJobRunsOnceADayAndAFrequentOneKeepsItsRhythm(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Antarctica/Troll"} {
		for _, cron := range []string{"0 0 * * *", "45 1 * * *", "0 2 * * *", "15 2 * * *", "30 23 * * *", "*/15 * * * *"} {
			rule, err := Parse(command.Timing{Cron: cron, Zone: zone})
			require.NoError(t, err)
			start := time.Date(2040, 1, 1, 0, 0, 0, 0, rule.zone)
			last := rule.After(start.UnixMilli() - 1)
			for i := 1; time.UnixMilli(last).Before(start.AddDate(1, 0, 2)); i++ {
				next := rule.After(last)
				if strings.HasPrefix(cron, "*") {
					require.Equal(t, 15*time.Minute.Milliseconds(), next-last, "%s in %s", cron, zone)
				} else {
					require.Equal(t, time.Date(2040, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
						time.UnixMilli(next).In(rule.zone).Format(time.DateOnly), "%s in %s", cron, zone)
				}
				last = next
			}
		}
	}
}

func TestAnIntervalCountsFromItsOrigin(t *testing.T) {
	for _, c := range []struct {
		timing      command.Timing
		after, want int64
	}{
		{command.Timing{Created: 500}, 500, 1500},
		{command.Timing{Created: 500}, 1_000_499, 1_000_500},
		{command.Timing{Created: 500, Start: 7250}, 500, 7250},
		{command.Timing{Created: 9000, Start: 7250}, 9000, 9250},
		{command.Timing{Created: 500, End: 2500}, 1500, 2500},
		{command.Timing{Created: 500, End: 2500}, 2500, 0},
	} {
		c.timing.Every = time.Second
		rule, err := Parse(c.timing)
		require.NoError(t, err)
		assert.Equal(t, c.want, rule.After(c.after), "%+v", c)
	}
}

func TestAnExpressionThatCanNeverFireHasNoTime(t *testing.T) {
	for _, cron := range []string{"0 0 30 2 *", "* * * 31 APR,JUN ?"} {
		rule, err := Parse(command.Timing{Cron: cron})
		require.NoError(t, err)
		assert.Zero(t, rule.After(at(t, "2030-01-01 00:00:00Z").UnixMilli()), cron)
	}
}

func TestWhatWouldBeMisreadIsRefusedWithItsCause(t *testing.T) {
	for timing, cause := range map[command.Timing]string{
		{}:                                      "either an interval or a cron",
		{Every: time.Hour, Cron: "* * * * *"}:   "either an interval or a cron",
		{Every: time.Millisecond}:               "from 1s to ten years",
		{Every: -time.Hour}:                     "from 1s to ten years",
		{Every: time.Hour, Zone: "UTC"}:         "an interval has no zone",
		{Cron: "@daily", Zone: "Europe/Bonn"}:   "is unknown",
		{Cron: "@daily", Zone: "Local"}:         "is unknown",
		{Cron: "@daily", Zone: "localtime"}:     "is unknown",
		{Cron: " "}:                             "five fields",
		{Cron: "0 9 * *"}:                       "five fields",
		{Cron: "0 0 9 ? * 2-6"}:                 "1 is Sunday in Quartz but Monday in Spring",
		{Cron: "0 0 9 ? * 6L"}:                  "1 is Sunday in Quartz",
		{Cron: "0 0 9 * * ? 2031"}:              "is a year",
		{Cron: "0 9 * * ? *"}:                   "EventBridge",
		{Cron: "0 9 13 * FRI"}:                  "both a day and a weekday",
		{Cron: ", * * * * *"}:                   "empty item",
		{Cron: "TZ=Asia/Tokyo 0 9 * * *"}:       "give the zone by itself",
		{Cron: "@every 1h"}:                     "use every",
		{Cron: "@reboot"}:                       "@reboot",
		{Cron: "61 * * * *"}:                    "61",
		{Cron: "*/90 * * * *"}:                  "step",
		{Cron: "0 0 9 ? * L"}:                   "L",
		{Cron: strings.Repeat("1,", 200) + "1"}: "the limit is 256",
	} {
		_, err := Parse(timing)
		assert.ErrorContains(t, err, cause, "%+v", timing)
	}
}
