package interop

import (
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/remoting"
)

var resetScenarios = []scenario{
	{name: "reset-push", run: resetWhileRunning(driver.Push)},
	{name: "reset-orderly", run: resetWhileRunning(driver.Orderly)},
	{name: "reset-lite-pull", run: resetWhileRunning(driver.LitePull), only: plainJava},
	{name: "reset-broadcast", run: resetBroadcast, only: []family{stockGo, java4, java5}},
}

// resetWhileRunning rewinds a consumer whose pull is held. Java 4.9 and the stock
// Go client take 10 s or more to follow, and commit their old offset meanwhile.
func resetWhileRunning(style driver.Style) func(*scene) {
	return func(s *scene) {
		if s.target.isRocketMQ() {
			s.t.Skip("this is about how tminus keeps a reset in force")
		}
		s.setQueues(s.topic, 1)
		s.put(s.topic, 0, "a", "b", "c")
		consumer := s.join("a", driver.Subscription{Style: style})
		consumer.await(3)

		s.must(remoting.RequestResetOffset, &remoting.ResetOffsetHeader{
			Group: s.group, Topic: s.topic, QueueID: new(int32(0)), Offset: new(int64(1)),
		}, nil)
		consumer.await(5)
		s.eventually("the commit", func() bool { return s.committed(s.group, s.topic, 0) == 3 })
		consumer.getsExactly("a", "b", "c", "b", "c")
	}
}

// Each running member of a broadcast is rewound, once.
func resetBroadcast(s *scene) {
	if s.target.isRocketMQ() {
		s.t.Skip("this is about how tminus turns a member's pulls round")
	}
	s.setQueues(s.topic, 1)
	members := []member{s.join("a", driver.Subscription{Style: driver.Broadcast}), s.join("b", driver.Subscription{Style: driver.Broadcast})}
	s.eventually("both members", func() bool { return len(s.members(s.group)) == len(members) })
	s.put(s.topic, 0, "a", "b", "c")
	for _, m := range members {
		m.await(3)
	}

	s.must(remoting.RequestResetOffset, &remoting.ResetOffsetHeader{
		Group: s.group, Topic: s.topic, QueueID: new(int32(0)), Offset: new(int64(1)),
	}, nil)
	for _, m := range members {
		m.await(5)
	}
	s.put(s.topic, 0, "d")
	for _, m := range members {
		m.getsExactly("a", "b", "c", "b", "c", "d")
	}
}
