package deploy

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/ctxtime"
)

const serviceHost = firstRelease + "." + namespace + ".svc.cluster.local"

// These are where the chart's guide makes the keys, and adds a Raft group.
var (
	hostsLine   = regexp.MustCompile(`(?m)^tminus certs keys --host '(.*)'`)
	secondGroup = regexp.MustCompile("(?s)```yaml\n(brokerName:.*?)```")
)

// cluster is two releases of the chart, and an application's pod.
type cluster struct {
	a, b release
	app  *machine
}

func TestTheChartsPodsSurviveKubernetes(t *testing.T) {
	t.Parallel()
	im, guide := readImage(t), readFile(t, deployDir, "helm", "README.md")
	s := newSite(t, im.user, im.program)
	k := cluster{app: s.newMachine("app")}
	k.app.mount(s.volume("certs"), "/keys", true)
	for _, hosts := range hostsLine.FindAllStringSubmatch(guide, -1) {
		k.app.succeed("tminus", "certs", "keys", "--host", hosts[1])
	}
	k.app.env = []string{"TMINUS_SERVER=" + serviceHost + ":9876", "TMINUS_TLS_CA=/keys/ca.crt", "TMINUS_USER=admin", "TMINUS_SECRET_FILE=/keys/admin.secret"}
	k.a = s.install(im, firstRelease, "{drainSeconds: 1, settings: {messageDelayLevel: 100ms}, serviceMonitor: {enabled: true, interval: 250ms}}")
	k.b = s.install(im, "tminus-b", secondGroup.FindStringSubmatch(guide)[1]+"replicas: 1\nsettings: {messageDelayLevel: 100ms}")

	t.Log("all pods start before any name resolves")
	k.a.startPods(k.a.group...)
	for _, pod := range k.a.group {
		assert.NoError(t, k.a.check(k.a.Liveness, pod))
		assert.ErrorContains(t, k.a.check(k.a.Readiness, pod), "no leader")
	}
	k.publishAndAwait(k.a)
	k.a.requireLocked()
	assert.Regexp(t, `messageDelayLevel +cluster +file +100ms`, k.app.succeed("tminus", "config"))
	assert.NotContains(t, k.a.group[0].node.Output(), "ignoring a key")
	k.app.succeed("tminus", "topic", "create", "orders")
	k.app.succeed("tminus", "send", "--after", "1h", "--replace", "waiting", "orders", "<waited>")
	consumer := k.app.spawn("tminus", "consume", "--group", "billing", "orders")

	t.Run("the dashboard", func(t *testing.T) { testDashboard(t, k) })

	t.Log("a second Raft group joins")
	k.b.startPods(k.b.group...)
	k.publishAndAwait(k.b, k.a)

	t.Log("a rolling upgrade, in which each pod is ready at its new address before DNS has that")
	stopSending := k.sendSteadily()
	for _, pod := range slices.Backward(k.a.group) {
		s.zone.publish(serviceHost, slices.DeleteFunc(slices.Clone(k.a.group), func(other *machine) bool { return other == pod })...)
		k.a.deletePod(pod)
		pod.move()
		k.a.startPods(pod)
		k.a.await(k.a.Readiness, pod)
		k.a.publishNames()
	}
	sent := stopSending()

	t.Log("all pods of both groups die, and return at each other's addresses, which DNS still gives for the old names")
	slices.Concat(k.a.group, k.b.group).killAndRotate()
	k.b.startPods(k.b.group...)
	k.a.startPods(k.a.group...)
	k.publishAndAwait(k.a, k.b)
	k.app.releaseNow("waiting")
	for _, body := range append(sent, "<waited>") {
		consumer.Await(body)
	}
	stored := k.app.succeed("tminus", "consume", "--count", fmt.Sprint(len(sent)+1), "orders")
	for _, body := range append(sent, "<waited>") {
		assert.Equal(t, 1, strings.Count(stored, body), body)
	}
	t.Logf("%d delayed messages were sent during the upgrade", len(sent))
}

// publishAndAwait brings DNS up to date, and waits until each Raft group is whole and sees the others.
func (k cluster) publishAndAwait(releases ...release) {
	k.app.site.zone.publish(serviceHost, k.a.group...)
	for _, r := range releases {
		r.publishNames()
	}
	for _, r := range releases {
		r.await(r.Readiness, r.group...)
		r.awaitWhole()
		eventually(r.t(), func(c *assert.CollectT) {
			status := r.group[0].status(c)
			assert.Len(c, status.Brokers, len(releases))
			assert.Empty(c, status.Warnings)
		})
	}
}

// sendSteadily sends delayed messages until stop, which returns their bodies. No send may fail.
func (k cluster) sendSteadily() (stop func() []string) {
	const most = 2000
	t := k.a.t()
	ctx, cancel := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	var sent []string
	sender.Go(func() {
		for len(sent) < most && ctxtime.Sleep(ctx, 50*time.Millisecond) {
			body := fmt.Sprintf("<%d>", len(sent))
			if _, err := k.app.run("tminus", "send", "--after", "500ms", "orders", body); !assert.NoError(t, err) {
				return
			}
			sent = append(sent, body)
		}
	})
	t.Cleanup(sender.Wait)
	return func() []string {
		cancel()
		sender.Wait()
		require.NotEmpty(t, sent)
		return sent
	}
}
