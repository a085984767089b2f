package interop

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	own "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var startScenarios = []scenario{
	{name: "start-from-last", run: startFromLast(driver.Push)},
	{name: "start-from-time", run: startFromTime},
	{name: "start-on-added-queue", run: startOnAddedQueue},
	{name: "start-after-history", run: startAfterHistory(driver.Push, driver.FromLast)},
	{name: "broadcast-starts-from-last", run: startFromLast(driver.Broadcast), only: stockClients},
	{name: "lite-pull-starts-before-its-topic", run: startBeforeTheTopic, only: plainJava},
	{name: "lite-pull-starts-after-history", run: startAfterHistory(driver.LitePull, driver.FromLast), only: plainJava},
	{name: "lite-pull-starts-with-history", run: startAfterHistory(driver.LitePull, driver.FromFirst), only: plainJava},
	{name: "classic-pull-starts", run: startFromLast(driver.ClassicPull), only: plainJava},
	{name: "topic-made-again", run: topicMadeAgain},
}

// RocketMQ tells a new group to start at 0 while a queue's first message is
// still in memory, wherever the group wanted to start.
func (s *scene) replaysYoungQueues() bool {
	return differs(s, false, !s.ownClientOnRocketMQ())
}

// A consumer may show itself some time after it was started, so what came just before counts as new.
func startFromLast(style driver.Style) func(*scene) {
	return func(s *scene) {
		s.setQueues(s.topic, 1)
		s.put(s.topic, 0, "recent")
		s.awaitReadable(s.topic, "recent")
		a := s.join("a", driver.Subscription{Style: style, Start: driver.FromLast})
		s.awaitOwners(a)
		// On RocketMQ only the replay of young queues saves it, which goes by the group's offset.
		saved := differs(s, true, s.replaysYoungQueues() && style != driver.Broadcast)
		assert.Equal(s.t, saved, slices.Contains(bodies(a.leave()), "recent"))
	}
}

// A lite pull consumer sends no heartbeat until a poll of routes finds its topic.
func startBeforeTheTopic(s *scene) {
	a := s.join("a", driver.Subscription{Style: driver.LitePull, Start: driver.FromLast})
	s.setQueues(s.topic, 3)
	var want []string
	for i := range int32(9) {
		want = append(want, fmt.Sprint(i))
		s.put(s.topic, i%3, want[i])
	}
	a.getsExactly(want...)
}

// historyTopic holds a message from when the cluster started. Scenes share it, so
// that only the first must wait for that to grow old.
const historyTopic = "history"

// writeHistory makes historyTopic, and returns its message's offset id.
func writeHistory(t *testing.T, on target) string {
	in := inspect(t, on)
	in.setQueues(historyTopic, 1)
	in.put(historyTopic, 0, "history")
	return in.stored(historyTopic)[0].ID()
}

func startAfterHistory(style driver.Style, start driver.Start) func(*scene) {
	return func(s *scene) {
		if s.target.isRocketMQ() {
			s.t.Skip("RocketMQ replays a queue for as long as it is in memory")
		}
		if testing.Short() {
			s.t.Skip("history takes two minutes to grow old")
		}
		s.topic = historyTopic
		stored := time.UnixMilli(s.stored(historyTopic)[0].StoreMillis)
		time.Sleep(time.Until(stored.Add(command.StartMargin + time.Second)))
		s.inspector = inspect(s.t, s.target) // the node closes connections that are idle for that long
		s.put(historyTopic, 0, s.group)

		a := s.join("a", driver.Subscription{Style: style, Start: start})
		s.eventually("the recent message", func() bool { return a.has(s.group) })
		assert.Equal(s.t, start == driver.FromFirst, a.has("history"))
		if style == driver.Push {
			s.eventually("the old message to count as skipped", func() bool { return s.fateOfHistory() == transport.FateSkipped })
		}
		a.leave()
	}
}

func (s *scene) fateOfHistory() transport.Fate {
	c, err := own.New(s.target.nameServers)
	require.NoError(s.t, err)
	defer c.Close()
	lives, err := c.Life(s.t.Context(), historyTopic, s.target.historyID)
	require.NoError(s.t, err)
	require.Len(s.t, lives, 1)
	i := slices.IndexFunc(lives[0].Groups, func(g transport.GroupLife) bool { return g.Group == s.group })
	require.GreaterOrEqual(s.t, i, 0)
	return lives[0].Groups[i].Fate
}

// No client is told that its topic is another now, so it pulls on from its old offset.
func topicMadeAgain(s *scene) {
	if s.target.isRocketMQ() {
		s.t.Skip("RocketMQ skips as many of the new topic's messages as the old one had")
	}
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "one", "two", "three")
	a := s.join("a", driver.Subscription{Start: driver.FromLast})
	s.eventually("a commit", func() bool { return s.committed(s.group, s.topic, 0) == 3 })

	s.must(remoting.RequestDeleteTopic, &remoting.TopicHeader{Topic: s.topic}, nil)
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "1", "2", "3", "4", "5")
	a.getsExactly("one", "two", "three", "1", "2", "3", "4", "5")
}

func startFromTime(s *scene) {
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "before")
	start := time.Now().Truncate(time.Second).Add(time.Second) // stock clients keep whole seconds
	s.eventually("the next second", func() bool { return time.Since(start) > pollInterval })
	s.put(s.topic, 0, "after")
	s.awaitReadable(s.topic, "after")

	want := []string{"after"}
	if s.replaysYoungQueues() {
		want = append(want, "before")
	}
	s.join("a", driver.Subscription{Start: driver.FromTime, StartMillis: start.UnixMilli()}).getsExactly(want...)
}

// "From the last offset" must not skip what reaches a new queue before the group finds it.
func startOnAddedQueue(s *scene) {
	s.setQueues(s.topic, 1)
	a := s.join("a", driver.Subscription{Start: driver.FromLast})
	s.awaitOwners(a)
	a.leave()

	s.setQueues(s.topic, 2)
	s.put(s.topic, 1, "early bird")
	s.awaitReadable(s.topic, "early bird")
	b := s.join("b", driver.Subscription{Start: driver.FromLast})
	s.awaitOwners(b, b)
	if s.routeWasLost {
		// b may have started on the old route, which makes it another story.
		b.leave()
		startOnAddedQueue(newScene(s.t, s.target, s.client, s.process))
		return
	}
	// On RocketMQ only the replay of young queues saves it, which tminus's client turns off.
	assert.Equal(s.t, !s.ownClientOnRocketMQ(), slices.Contains(bodies(b.leave()), "early bird"))
}
