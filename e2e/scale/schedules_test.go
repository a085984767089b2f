package scale

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestANameIsOneScheduleWhileGroupsComeAndGo(t *testing.T) {
	t.Parallel()
	const each, ok = 6, http.StatusOK
	a := rig.Start(t, rig.Options{Nodes: 1})
	c, n := connect(t, a), a.Nodes[0]
	add := func(name string) (broker string) {
		report, err := c.AddSchedule(t.Context(), client.Schedule{Name: name, Topic: "orders", Every: client.Every(time.Hour), Body: []byte("x")})
		require.NoError(t, err)
		return report.Broker
	}
	for i := range each {
		add(fmt.Sprint("old-", i))
	}
	b := addGroup(t, a, rig.Options{Nodes: 1})
	var onB []string
	for i := range each {
		assert.Equal(t, nameA, add(fmt.Sprint("old-", i)))
		if name := fmt.Sprint("new-", i); add(name) == nameB {
			onB = append(onB, name)
		}
	}
	require.NotEmpty(t, onB)

	t.Run("the API", func(t *testing.T) {
		type page struct {
			Schedules []transport.ScheduleReport
			Next      string
		}
		type failure struct{ Message string }
		first := askAPI[page](t, n, "/api/schedules?limit=7", "", ok)
		assert.Equal(t, "old-0", first.Next)
		assert.Len(t, askAPI[page](t, n, "/api/schedules?cursor="+first.Next, "", ok).Schedules, 2*each-7)
		assert.Len(t, askAPI[page](t, n, "/api/schedules?prefix=new-", "", ok).Schedules, each)

		path := "/api/schedules/" + onB[0]
		assert.Contains(t, askAPI[failure](t, n, path+"/add", `{"topic":"orders","every":"2h","body":"x"}`, http.StatusBadRequest).Message, "a different schedule")
		assert.Contains(t, askAPI[failure](t, n, path+"/set", `{"evry":"2h"}`, http.StatusBadRequest).Message, "evry")
		askAPI[struct{}](t, n, path+"/set", `{"cron":"@yearly","count":2,"bodyBase64":"eQ=="}`, ok)
		askAPI[struct{}](t, n, path+"/set", `{"count":null}`, ok)
		askAPI[struct{}](t, n, path+"/pause", `{}`, ok)
		shown := askAPI[transport.TextScheduleReport](t, n, path, "", ok)
		assert.Equal(t, transport.Schedule{Name: onB[0], Topic: "orders", Cron: "@yearly", Missed: transport.MissedAll}, shown.Schedule)
		assert.Equal(t, "y", shown.Text)
		assert.Equal(t, transport.SchedulePaused, shown.State)
		askAPI[struct{}](t, n, path+"/resume", `{}`, ok)

		const own = "/api/schedules/own"
		assert.Len(t, askAPI[transport.ScheduleReport](t, n, own+"/add", `{"topic":"own","every":"1d","body":"x"}`, ok).Next, 5)
		askAPI[struct{}](t, n, own+"/delete", `{}`, ok)
		askAPI[failure](t, n, own+"/run", `{}`, http.StatusNotFound)
		assert.NotEmpty(t, askAPI[transport.ScheduleReceipt](t, n, "/api/schedules/old-0/run", `{}`, ok).ID)
	})

	assert.Contains(t, tminus(t, a, 1, "broker", "drain", "--grace", "0s", nameB), "a schedule never drains")
	assert.Contains(t, tminus(t, a, 1, "broker", "remove", nameB), fmt.Sprintf("has recurring schedules (%d)", len(onB)))
	require.NoError(t, c.DeleteSchedule(t.Context(), onB[0]))
	assert.Equal(t, nameA, add(onB[0]))

	b.Kill()
	require.NoError(t, c.PauseSchedule(t.Context(), "old-0"))
	_, err := c.Schedule(briefly(t), "unheard-of")
	assert.NotErrorIs(t, err, client.ErrNotFound)
	_, err = c.AddSchedule(briefly(t), client.Schedule{Name: "unheard-of", Topic: "orders", Cron: "@daily", Body: []byte("x")})
	assert.ErrorIs(t, err, client.ErrRefused)
}
