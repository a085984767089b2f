package usertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestScheduleCommandsFollowAScheduleThroughItsLife(t *testing.T) {
	t.Parallel()
	name, topic := newName(), newName()
	schedule := func(args ...string) *command { return tminus(t, append([]string{"schedule"}, args...)...) }
	year := nextYear().AddDate(1, 0, 0).Format("2006")

	assert.Contains(t, schedule("add", name, topic, "x").fails(2), "either --every or --cron")
	assert.Contains(t, schedule("add", name, "--cron", "0 0 9 ? * 2", topic, "x").fails(1), "Sunday in Quartz")
	assert.Equal(t, "schedule "+name+" is active; next at "+year+"-01-02T09:00:00.000+09:00\n",
		schedule("add", name, "--cron", "0 9 * * *", "--zone", "Asia/Tokyo", "--start", year+"-01-01T09:01", "--count", "7",
			"--tag", "daily", "--key", "k", "--property", "by=ada", topic, "hello\a").ends(0))
	assert.Regexp(t, `(?s)when +0 9 \* \* \* in Asia/Tokyo\n.*sent +0 of 7\n.*\n(next +\S+\n){5}tag +daily\nkeys +k\nproperty +by=ada\nbody +hello\\a\n$`,
		schedule("show", name).ends(0))

	assert.Contains(t, schedule("set", name, "--clear", "tag", "--json", "bye").ends(0), `"count":7,"missed":"all","keys":["k"]`)
	assert.Equal(t, "schedule "+name+" is paused\n", schedule("pause", name).ends(0))
	assert.Regexp(t, `\n`+name+` +`+topic+` .* paused +- +0 +0 +broker-a\n$`, schedule("list", "--topic", topic).ends(0))
	assert.Regexp(t, `^sent [0-9A-F]{32}\n$`, schedule("run", name).ends(0))
	assert.Equal(t, []string{"bye"}, stored(t, shared, topic))
	schedule("resume", name).ends(0)
	assert.Contains(t, schedule("show", "--json", name).ends(0), `"state":"active"`)
	schedule("delete", name).ends(0)
	assert.Contains(t, schedule("show", name).fails(5), "no such schedule")
}

func TestEachOccurrenceEntersItsTopicOnceThroughAFailover(t *testing.T) {
	t.Parallel()
	const name, topic, count = "tick", "ticks", 5
	cluster := rig.Start(t, rig.Options{})
	c := connect(t, cluster.Addrs()...)
	added, err := c.AddSchedule(t.Context(), client.Schedule{Name: name, Topic: topic, Every: client.Every(time.Second), Count: count, Body: []byte("x")})
	require.NoError(t, err)
	awaitSchedule := func(what string, condition func(transport.ScheduleReport) bool) {
		eventually(t, what, func() bool {
			report, err := c.Schedule(t.Context(), name)
			return err == nil && condition(report)
		})
	}
	awaitSchedule("it has begun", func(r transport.ScheduleReport) bool { return r.Sent > 0 })
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	leader.Kill()
	awaitSchedule("it has finished", func(r transport.ScheduleReport) bool { return r.State == transport.ScheduleFinished })

	report, err := c.Topic(t.Context(), topic)
	require.NoError(t, err)
	assert.EqualValues(t, count, report.Total)
	for i, m := range receive(t, c, topic, "billing", count, client.Orderly()).all() {
		assert.Equal(t, name, m.Properties[client.PropertySchedule])
		assert.Equal(t, added.Next[i].UnixMilli(), m.Due.UnixMilli())
		assert.False(t, m.Stored.Before(m.Due))
	}
}
