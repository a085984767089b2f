package interop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var groupScenarios = []scenario{
	{name: "group-rebalances", run: rebalances(driver.Push)},
	{name: "group-is-told-of-changes", run: toldOfChanges},
	{name: "group-resumes", run: resumes(driver.Push)},
	{name: "groups-are-independent", run: groupsAreIndependent},
	{name: "broadcast", run: broadcast},
	{name: "orderly", run: orderly},
	{name: "lite-pull-rebalances", run: rebalances(driver.LitePull), only: plainJava},
	{name: "lite-pull-resumes", run: resumes(driver.LitePull), only: plainJava},
	{name: "clashing-client-ids", run: clashingClientIDs, only: []family{stockGo, java4, java5}},
}

// Members divide the queues when one joins, and again when one leaves.
func rebalances(style driver.Style) func(*scene) {
	return func(s *scene) {
		s.setQueues(s.topic, 4)
		a := s.join("a", driver.Subscription{Style: style})
		s.awaitOwners(a, a, a, a)
		idOfA := s.members(s.group)[0]

		b := s.join("b", driver.Subscription{Style: style})
		s.eventually("two members", func() bool { return len(s.members(s.group)) == 2 })
		if slices.Min(s.members(s.group)) == idOfA { // the lowest id takes the lowest queues
			s.awaitOwners(a, a, b, b)
		} else {
			s.awaitOwners(b, b, a, a)
		}

		a.leave()
		s.awaitOwners(b, b, b, b)
	}
}

var probeCount atomic.Int64

// awaitOwners sends probes until owners[q] alone is given those of queue q.
func (s *scene) awaitOwners(owners ...member) {
	s.t.Helper()
	// A probe may never come, if the queue's owner starts after it.
	const probeLife = time.Second
	var probe string
	var sent time.Time
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the route has %d queues, and the group's members are %v", s.queues(s.topic), s.members(s.group))
		}
	}()
	s.eventually("the queues to be divided", func() bool {
		if time.Since(sent) > probeLife {
			s.fixRoute(int32(len(owners)))
			probe = fmt.Sprint("probe-", probeCount.Add(1))
			for queue := range owners {
				s.put(s.topic, int32(queue), probe)
			}
			sent = time.Now()
		}
		for queue, owner := range owners {
			for _, m := range owners {
				if m.hasFrom(int32(queue), probe) != (m == owner) {
					return false
				}
			}
		}
		return true
	})
}

// fixRoute repeats a resize that RocketMQ's name server has lost to a racing
// registration. It goes by way of another size, or the broker would ignore it.
func (s *scene) fixRoute(queues int32) {
	s.t.Helper()
	if s.target.isRocketMQ() && s.queues(s.topic) != queues {
		s.routeWasLost = true
		s.setQueues(s.topic, queues+1)
		s.setQueues(s.topic, queues)
	}
}

func (m member) hasFrom(queue int32, body string) bool {
	return slices.ContainsFunc(m.deliveries(), func(d driver.Delivery) bool { return d.Queue == queue && d.Body == body })
}

// Clients rebalance every 20 s anyway, so a raw member watches for the notices.
func toldOfChanges(s *scene) {
	s.setQueues(s.topic, 2)
	var notices atomic.Int64
	watcher := s.target.dial(s.t, s.target.broker, func(f *remoting.Frame) {
		var header remoting.GroupHeader
		if f.Code == remoting.RequestMembersChanged && f.Decode(&header) == nil && header.Group == s.group {
			notices.Add(1)
		}
	})
	toldAfter := func(size int, change func()) {
		s.t.Helper()
		before := notices.Load()
		change()
		s.eventually(fmt.Sprint("notice of a group of ", size), func() bool {
			return notices.Load() > before && len(s.members(s.group)) == size
		})
	}
	toldAfter(1, func() {
		all := remoting.Subscription{Topic: s.topic, FilterKind: transport.FilterTag, Filter: "*"}
		require.NoError(s.t, s.heartbeat(watcher, s.group, all).Err())
	})
	var a member
	toldAfter(2, func() { a = s.join("a", driver.Subscription{}) })
	toldAfter(1, func() { a.leave() })
}

// A new member goes on from the offset that the last one committed.
func resumes(style driver.Style) func(*scene) {
	return func(s *scene) {
		s.setQueues(s.topic, 1)
		s.put(s.topic, 0, "one", "two")
		a := s.join("a", driver.Subscription{Style: style})
		s.eventually("a commit", func() bool { return s.committed(s.group, s.topic, 0) == 2 })
		a.getsExactly("one", "two")

		s.put(s.topic, 0, "three")
		s.join("b", driver.Subscription{Style: style}).getsExactly("three")
	}
}

func groupsAreIndependent(s *scene) {
	s.setQueues(s.topic, 2)
	s.produce(driver.Sync, plain("one", "two")...)
	s.join("a", driver.Subscription{}).getsExactly("one", "two")
	s.join("b", driver.Subscription{Group: s.group + "-other"}).getsExactly("one", "two")
}

func broadcast(s *scene) {
	s.setQueues(s.topic, 2)
	a := s.join("a", driver.Subscription{Style: driver.Broadcast})
	b := s.join("b", driver.Subscription{Style: driver.Broadcast})
	s.produce(driver.Sync, plain("one", "two", "three")...)
	a.getsExactly("one", "two", "three")
	b.getsExactly("one", "two", "three")
}

// An orderly consumer sees each key in order, and repeats a failure in place.
func orderly(s *scene) {
	const perKey = 10
	keys := []string{"ann", "bob", "cy"}
	s.setQueues(s.topic, 4)
	var messages []driver.Outgoing
	want := map[string][]string{}
	for i := range perKey {
		for _, key := range keys {
			m := driver.Outgoing{Body: fmt.Sprint(key, " ", i), OrderKey: key}
			if i == perKey/2 {
				m.Properties = failUntil(1)
				want[key] = append(want[key], m.Body)
			}
			want[key] = append(want[key], m.Body)
			messages = append(messages, m)
		}
	}
	s.produce(driver.Sync, messages...)

	got := map[string][]string{}
	for _, d := range s.join("a", driver.Subscription{Style: driver.Orderly}).await(len(messages) + len(keys)) {
		key, _, _ := strings.Cut(d.Body, " ")
		got[key] = append(got[key], d.Body)
	}
	assert.Equal(s.t, want, got)
}

// Two processes with one address and instance name, as in containers, both
// take the same queues. No broker can tell which is the right one.
func clashingClientIDs(s *scene) {
	s.setQueues(s.topic, 1)
	first := s.join("twin", driver.Subscription{})
	s.awaitOwners(first)
	if !s.target.isRocketMQ() {
		assert.Empty(s.t, s.warnings(), "one client's connections to several nodes are no clash")
	}

	second, err := s.tryJoin(s.client.launch(s.t, s.target), "twin", driver.Subscription{})
	require.NoError(s.t, err)
	s.awaitOwners(second)
	s.awaitOwners(first)
	if s.target.isRocketMQ() {
		return
	}
	s.eventually("a warning", func() bool { return s.warnings() != "" })
	warning := s.warnings()
	assert.Contains(s.t, warning, s.members(s.group)[0])
	addresses := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(warning, -1)
	slices.Sort(addresses)
	assert.Len(s.t, slices.Compact(addresses), 2, warning)
}

// warnings returns what "tminus status" has to say about the scene.
func (s *scene) warnings() string {
	s.t.Helper()
	leader, err := s.target.cluster.Leader(s.t.Context())
	require.NoError(s.t, err)
	status, err := leader.Status(s.t.Context())
	require.NoError(s.t, err)
	return s.mentions(strings.Join(status.Warnings, "\n"))
}
