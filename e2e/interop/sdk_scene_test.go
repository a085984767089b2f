//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/remoting"
)

// sdkScenario is one story about a broker's gRPC or POP.
type sdkScenario struct {
	name    string
	run     func(*sdkScene)
	without []family // the SDKs that lack its calls
	slow    bool     // left out with -short
}

// sdkTarget is a target, and the processes that all of its scenes share.
type sdkTarget struct {
	target
	endpoints []string        // for gRPC; on tminus the first is not the leader
	remoting  *driver.Process // Java 5's Remoting client, if the scenes need it

	toolMu sync.Mutex // held for each of tool's commands
	tool   *mqadmin   // nil if the scenes need none
}

// withSDKs serves for tminus, where gRPC has Remoting's ports.
func withSDKs(on target) *sdkTarget {
	others := slices.DeleteFunc(slices.Clone(on.nameServers), func(address string) bool { return address == on.broker })
	return &sdkTarget{target: on, endpoints: append([]string{on.broker}, others...)}
}

// sdkScene is one run of an sdkScenario.
type sdkScene struct {
	*scene
	on *sdkTarget
}

func (on *sdkTarget) newScene(t *testing.T, with client, process *driver.Process) *sdkScene {
	return &sdkScene{scene: newScene(t, on.target, with, process), on: on}
}

// play runs, all at once, those of the scenarios that a client can play.
func (on *sdkTarget) play(t *testing.T, with client, process *driver.Process, scenarios []sdkScenario) {
	tests := map[string]func(*testing.T){}
	for _, sc := range scenarios {
		if slices.Contains(sc.without, with.family) || sc.slow && testing.Short() {
			continue
		}
		tests[sc.name] = func(t *testing.T) { sc.run(on.newScene(t, with, process)) }
	}
	together(t, tests)
}

// launch starts an SDK, and has it send until it succeeds. On a busy
// machine a cold process can miss the SDK's deadline of 3 s.
func (on *sdkTarget) launch(t *testing.T, with client) *driver.Process {
	s := on.newScene(t, with, with.launchSDK(t, on.endpoints))
	s.declare(grpcwire.MessageType_NORMAL)
	s.eventually("a first send by "+with.name, func() bool {
		_, err := s.tryProduce(driver.Sync, plain("hello")...)
		if err != nil {
			t.Log(err)
		}
		return err == nil
	})
	return s.process
}

// declare creates the scene's topic and group on RocketMQ. tminus needs neither.
func (s *sdkScene) declare(kind grpcwire.MessageType) {
	s.t.Helper()
	if !s.on.isRocketMQ() {
		return
	}
	s.must(remoting.RequestUpdateGroup, nil, remoting.EncodeBody(remoting.GroupConfig{Name: s.group, Enabled: true}))
	if kind == grpcwire.MessageType_NORMAL { // the default, which needs no turn with mqadmin
		s.setQueues(s.topic, 4)
		return
	}
	s.mqadmin("updateTopic", "-t", s.topic, "-r", "4", "-w", "4", "-a", "+message.type="+kind.String())
	s.eventually("the route of "+s.topic, func() bool { return s.queues(s.topic) > 0 })
}

// mqadmin runs a command for the whole cluster.
func (s *sdkScene) mqadmin(command string, args ...string) {
	s.t.Helper()
	s.on.toolMu.Lock()
	defer s.on.toolMu.Unlock()
	s.on.tool.t = s.t
	require.Contains(s.t, s.on.tool.run(command, append(args, "-c", clusterName)...).text, "success")
}

// setGroup changes the scene's group with flags of "mqadmin updateSubGroup".
func (s *sdkScene) setGroup(flags ...string) {
	s.t.Helper()
	s.mqadmin("updateSubGroup", append(flags, "-g", s.group)...)
}

// overRemoting returns the scene as Java 5's Remoting client plays it.
func (s *sdkScene) overRemoting() *scene {
	other := *s.scene
	other.process = s.on.remoting
	return &other
}

func (s *sdkScene) deadLetterTopic() string { return transport.DeadLetterPrefix + s.group }

// deadLetters waits for the group's first dead letter, and returns all their bodies.
func (s *sdkScene) deadLetters() []string {
	s.t.Helper()
	return storedBodies(s.awaitStored(s.deadLetterTopic(), 1))
}

// countPending returns how many of the topic's messages a broker holds undecided or not yet due.
func (s *sdkScene) countPending(broker *remoting.Conn) int64 {
	s.t.Helper()
	reply := s.callOn(broker, remoting.RequestCountPending, &remoting.PendingHeader{Selector: remoting.Selector{Topic: s.topic}}, nil)
	require.NoError(s.t, reply.Err())
	var page transport.PendingPage
	require.NoError(s.t, reply.DecodeBody(&page))
	return page.Count
}

// requireCode checks the status of an SDK's call. Spring's starter, and Python's and
// Node's SDKs as they start, put its number only in their logs.
func (s *sdkScene) requireCode(want grpcwire.Code, err error) {
	s.t.Helper()
	if want == grpcwire.Code_OK {
		require.NoError(s.t, err)
		return
	}
	require.Error(s.t, err)
	require.Regexp(s.t, fmt.Sprintf(`\b%d\b`, want), err.Error()+"\n"+s.mentions(s.process.Log()))
}

// The least that RocketMQ's proxy takes.
const (
	pollTime  = 5 * time.Second
	leaseTime = 10 * time.Second
)

// simpleMember is a running SimpleConsumer.
type simpleMember struct{ member }

// joinSimple is like join, for a SimpleConsumer. By default it polls for pollTime.
func (s *scene) joinSimple(name string, sub driver.Subscription) simpleMember {
	s.t.Helper()
	sub.Style = driver.Simple
	if sub.PollMillis == 0 {
		sub.PollMillis = pollTime.Milliseconds()
	}
	return simpleMember{s.join(name, sub)}
}

// poll makes one receive.
func (m simpleMember) poll(invisible time.Duration) (found []driver.Delivery, err error) {
	m.scene.t.Helper()
	m.scene.eventually("the proxy to have the settings of "+m.name, func() bool {
		found, err = m.process.Receive(m.scene.context(), driver.Receive{Member: m.name, MaxMessages: 32, InvisibleMillis: invisible.Milliseconds()})
		// Python's SDK does not wait for its Telemetry, without which RocketMQ cannot receive.
		return err == nil || !m.scene.target.isRocketMQ() || !strings.Contains(err.Error(), `"settings" is null`)
	})
	return found, err
}

// receive polls until at least n messages have come, and returns them all.
func (m simpleMember) receive(n int, invisible time.Duration) (all []driver.Delivery) {
	m.scene.t.Helper()
	m.scene.eventually("messages for "+m.name, func() bool {
		found, err := m.poll(invisible)
		require.NoError(m.scene.t, err)
		all = append(all, found...)
		return len(all) >= n
	})
	return all
}

func (m simpleMember) tryAck(d driver.Delivery) error { return m.process.Ack(m.scene.context(), d) }

func (m simpleMember) ack(deliveries ...driver.Delivery) {
	m.scene.t.Helper()
	for _, d := range deliveries {
		require.NoError(m.scene.t, m.tryAck(d))
	}
}

func (m simpleMember) change(d driver.Delivery, invisible time.Duration) {
	m.scene.t.Helper()
	require.NoError(m.scene.t, m.process.ChangeInvisibility(m.scene.context(), d, invisible))
}

// getsNothing checks that a whole poll brings nothing.
func (m simpleMember) getsNothing() {
	m.scene.t.Helper()
	found, err := m.poll(leaseTime)
	require.NoError(m.scene.t, err)
	require.Empty(m.scene.t, found)
}
