package interop

import (
	"math"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// showFates has a stock consumer produce each fate, and reads it in the console and on the command line.
func showFates(t *testing.T, with client) {
	chrome := startBrowser(t)
	cluster := rig.Start(t, rig.Options{Nodes: 1})
	on := target{nameServers: cluster.Addrs(), broker: cluster.Nodes[0].Addr(), cluster: cluster}
	process := with.launch(t, on)
	newScene(t, on, with, process).warmUp()
	s := newScene(t, on, with, process)
	s.setQueues(s.topic, 1)

	send := func(tag, key string) {
		s.produce(driver.Sync, driver.Outgoing{Body: key, Tag: tag, Keys: []string{key}})
	}
	consumeUpTo := func(offset int64, name string, sub driver.Subscription) member {
		m := s.join(name, sub)
		s.eventually("the commit of "+name, func() bool { return s.committed(s.group, s.topic, 0) == offset })
		return m
	}
	stop := func(m member, bodies ...string) {
		m.getsExactly(bodies...)
		s.eventually("the departure", func() bool { return len(s.members(s.group)) == 0 })
	}
	page := chrome.Open(t, cluster.Nodes[0].URL("/"))
	shows := func(key, headline, summary, row, why string) {
		t.Helper()
		page.Go(cluster.Nodes[0].URL("/#/messages?q=" + key))
		page.See("Messages for "+key, headline+" "+summary, s.group+" "+row)
		told, err := exec.CommandContext(t.Context(), cluster.Nodes[0].Binary, "message", "--server", on.broker, key).CombinedOutput()
		require.NoError(t, err, "%s", told)
		assert.Contains(t, string(told), summary)
		assert.Contains(t, string(told), why)
	}

	send("b", "unwanted")
	send("a", "wanted")
	stop(consumeUpTo(2, "first", driver.Subscription{Tags: "a"}), "wanted")
	send("b", "passed")
	s.must(remoting.RequestResetOffset, &remoting.ResetOffsetHeader{Group: s.group, Topic: s.topic, QueueID: new(int32(0)), Offset: new(int64(3))}, nil)
	send("b", "later")
	second := consumeUpTo(4, "second", driver.Subscription{Tags: "b"})

	shows("wanted", "Consumed", "Every group that wants it has committed it.", "Consumed", "consumed")
	shows("unwanted", "Filtered out", "Filtered out by "+s.group+".", "Filtered out The filter a does not select it.", "the filter a does not select it")
	shows("passed", "Skipped", "Skipped by "+s.group+".", "Skipped The group was reset past it.", "the group was reset past it")
	stop(second, "later")

	send("b", "stuck")
	send("b", "after")
	s.join("third", driver.Subscription{Tags: "b", MaxWorkMillis: math.MaxInt32})
	waiting := "It is in its queue, waiting for " + s.group + "."
	shows("stuck", "Delivered", waiting, "Waiting It is next, or a member is handling it, since", "a handler is working on it, since 20")
	shows("after", "Delivered", waiting, "Waiting The group has 1 message to commit before it.", "1 message behind it")
}

func startBrowser(t *testing.T) *browser.Browser {
	for _, program := range browser.Programs {
		if path, err := exec.LookPath(program); err == nil {
			return browser.Start(t, path)
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("CI must install one of", browser.Programs)
	}
	t.Skip("this test needs one of", browser.Programs)
	return nil
}
