package interop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

const (
	// waitLimit bounds every wait. Stock clients have timers of 20 and 30 s, and
	// some things take one turn of each.
	waitLimit    = 90 * time.Second
	pollInterval = 100 * time.Millisecond
)

// scenario is one story about a broker.
type scenario struct {
	name string
	run  func(*scene)
	only []family // the clients that can play it; nil means all
}

var scenarios = slices.Concat(
	sendScenarios, timerScenarios, transactionScenarios, groupScenarios, retryScenarios, filterScenarios, lookupScenarios, rawScenarios,
	resendScenarios, resetScenarios, startScenarios, pullScenarios, routeScenarios, cppScenarios, replyScenarios,
)

// play runs every scenario that a client can play.
func play(t *testing.T, on target, with client) {
	process := with.launch(t, on)
	newScene(t, on, with, process).warmUp()
	tests := map[string]func(*testing.T){}
	for _, sc := range scenarios {
		if with.plays(sc) {
			tests[sc.name] = func(t *testing.T) { sc.run(newScene(t, on, with, process)) }
		}
	}
	for _, name := range with.scenarios {
		require.Contains(t, tests, name, "no scenario has that name")
	}
	together(t, tests)
}

// together runs subtests all at once. They spend their time waiting, so
// t.Parallel's limit of one test per CPU does not suit them.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// scene is one run of a scenario, with a topic and a group of its own.
type scene struct {
	inspector
	target  target
	client  client
	process *driver.Process
	topic   string
	group   string

	routeWasLost bool // see fixRoute
}

var sceneCount atomic.Int64

func newScene(t *testing.T, on target, with client, process *driver.Process) *scene {
	n := sceneCount.Add(1)
	s := &scene{
		inspector: inspect(t, on), target: on, client: with, process: process,
		topic: fmt.Sprintf("topic-%d-t", n), group: fmt.Sprintf("group-%d-g", n),
	}
	t.Cleanup(func() {
		if said := s.mentions(process.Log()); t.Failed() && said != "" {
			t.Logf("the client said:\n%s", said)
		}
	})
	return s
}

// warmUp has the client send until it succeeds. On a busy machine a cold JVM
// can miss timeouts that no setting reaches.
func (s *scene) warmUp() {
	s.t.Helper()
	s.setQueues(s.topic, 4)
	s.eventually("a first send by "+s.client.name, func() bool {
		_, err := s.tryProduce(driver.Sync, plain("hello")...)
		if err != nil {
			s.t.Log(err)
		}
		return err == nil
	})
}

// differs returns the outcome that the scene's target must show. Each use is a
// row of docs/compatibility.md.
func differs[T any](s *scene, onTminus, onRocketMQ T) T {
	if s.target.isRocketMQ() {
		return onRocketMQ
	}
	return onTminus
}

// ownClientOnRocketMQ reports whether tminus's client faces RocketMQ, some of
// whose habits it works around.
func (s *scene) ownClientOnRocketMQ() bool {
	return s.client.family == tminusGo && s.target.isRocketMQ()
}

// mentions returns the lines of a log that name the scene's topic or group.
func (s *scene) mentions(log string) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool {
		return !strings.Contains(line, s.topic) && !strings.Contains(line, s.group)
	})
	return strings.Join(lines, "\n")
}

// context bounds one command to the driver, which may queue it behind those of
// all the other scenes.
func (s *scene) context() context.Context {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*waitLimit)
	s.t.Cleanup(cancel)
	return ctx
}

func (s *scene) tryProduce(mode driver.Mode, messages ...driver.Outgoing) ([]driver.Receipt, error) {
	return s.process.Send(s.context(), driver.Send{Mode: mode, Topic: s.topic, Messages: messages})
}

// produce has the client send to the scene's topic.
func (s *scene) produce(mode driver.Mode, messages ...driver.Outgoing) []driver.Receipt {
	s.t.Helper()
	receipts, err := s.tryProduce(mode, messages...)
	require.NoError(s.t, err)
	return receipts
}

// member is a running consumer.
type member struct {
	scene   *scene
	process *driver.Process
	name    string
}

// join starts a consumer. What sub leaves unset means a push consumer in the
// scene's group that takes all of the scene's topic from its first message.
func (s *scene) join(name string, sub driver.Subscription) member {
	s.t.Helper()
	m, err := s.tryJoin(s.process, name, sub)
	require.NoError(s.t, err)
	return m
}

func (s *scene) tryJoin(process *driver.Process, name string, sub driver.Subscription) (member, error) {
	sub.Member, sub.Topic = s.group+"-"+name, s.topic
	sub.Group = cmp.Or(sub.Group, s.group)
	sub.Style = cmp.Or(sub.Style, driver.Push)
	sub.Start = cmp.Or(sub.Start, driver.FromFirst)
	sub.Tags = cmp.Or(sub.Tags, "*")
	return member{scene: s, process: process, name: sub.Member}, process.Subscribe(s.context(), sub)
}

func (m member) deliveries() []driver.Delivery { return m.process.Deliveries(m.name) }

func (m member) has(body string) bool { return slices.Contains(bodies(m.deliveries()), body) }

// await waits for at least n deliveries, and returns them all.
func (m member) await(n int) []driver.Delivery {
	m.scene.t.Helper()
	m.scene.eventually(fmt.Sprintf("%d deliveries to %s", n, m.name), func() bool { return len(m.deliveries()) >= n })
	return m.deliveries()
}

// leave shuts the consumer down, and returns all that it was given.
func (m member) leave() []driver.Delivery {
	m.scene.t.Helper()
	require.NoError(m.scene.t, m.process.Stop(m.scene.context(), m.name))
	return m.deliveries()
}

// getsExactly waits for these bodies, leaves, and checks that nothing else came.
// To show that a message is withheld, store it ahead of one that is wanted.
func (m member) getsExactly(want ...string) {
	m.scene.t.Helper()
	for _, body := range want {
		m.scene.eventually(body+" to reach "+m.name, func() bool { return m.has(body) })
	}
	require.ElementsMatch(m.scene.t, want, bodies(m.leave()))
}

func bodies(deliveries []driver.Delivery) []string {
	all := make([]string, len(deliveries))
	for i, d := range deliveries {
		all[i] = d.Body
	}
	return all
}

// plain returns messages that have only a body.
func plain(bodies ...string) []driver.Outgoing {
	messages := make([]driver.Outgoing, len(bodies))
	for i, body := range bodies {
		messages[i].Body = body
	}
	return messages
}
