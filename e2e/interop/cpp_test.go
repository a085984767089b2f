package interop

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// cppScenarios stand in for those that need more than the C++ client can be told,
// or ask about what only it gets wrong.
var cppScenarios = []scenario{
	{name: "cpp-batch", run: batchWithoutOffsetIDs, only: []family{python}},
	{name: "cpp-reads-notices", run: readsNotices, only: []family{python}},
	{name: "cpp-reads-check-backs", run: readsCheckBacks, only: []family{python}},
	{name: "cpp-retries-then-gives-up", run: givesUpAtDefaultLimit, only: []family{python}},
}

func batchWithoutOffsetIDs(s *scene) {
	s.setQueues(s.topic, 4)
	s.produce(driver.Batch, plain("one", "two", "three")...)
	assert.Equal(s.t, []string{"one", "two", "three"}, storedBodies(s.stored(s.topic)))
}

// The client rebalances every 10 s anyway, so its log must show that a notice made
// it. One comes from each node: the leader's own, and two by way of a relay.
func readsNotices(s *scene) {
	s.setQueues(s.topic, 2)
	process := s.client.launch(s.t, s.target) // whose log no other scene writes to
	_, err := s.tryJoin(process, "a", driver.Subscription{})
	require.NoError(s.t, err)

	wanted := []string{"start dorebalance for consumer:" + s.group}
	for _, node := range s.target.nameServers {
		wanted = append(wanted, fmt.Sprintf("processRequest, addr:%s, code:%d", node, remoting.RequestMembersChanged))
	}
	s.eventually("a notice from each node", func() bool {
		visitor := s.target.dial(s.t, s.target.broker, nil)
		defer visitor.Close()
		require.NoError(s.t, s.heartbeat(visitor, s.group, remoting.Subscription{Topic: s.topic}).Err())
		log := process.Log()
		return !slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(log, text) })
	})
}

// The Python package has no transactions, but a property makes a half message. The
// client logs the check-back once it has read it and finds no listener to ask.
func readsCheckBacks(s *scene) {
	s.setQueues(s.topic, 1)
	s.produce(driver.Sync, driver.Outgoing{Body: "half", Properties: map[string]string{record.PropertyTransaction: "true"}})
	s.eventually("the check-back to be read", func() bool {
		return strings.Contains(s.mentions(s.process.Log()), "producer not TransactionMQProducer")
	})
	assert.Empty(s.t, s.stored(s.topic))
}

// The client names no limit, so the broker's 16 applies. The message starts near it.
func givesUpAtDefaultLimit(s *scene) {
	s.setQueues(s.topic, 1)
	s.must(remoting.RequestSend, &remoting.SendHeader{
		ProducerGroup: inspectorGroup, Topic: s.topic, Template: transport.TemplateTopic, BornMillis: time.Now().UnixMilli(),
		Properties: property(driver.FailUntil, "99"), ReconsumeTimes: 15,
	}, []byte("poison"))
	a := s.join("a", driver.Subscription{})

	assert.Equal(s.t, []string{"poison"}, storedBodies(s.awaitStored(transport.DeadLetterPrefix+s.group, 1)))
	got := a.leave()
	require.Len(s.t, got, 2)
	for i, d := range got {
		assert.Equal(s.t, 15+i, d.Retries)
		assert.Equal(s.t, s.topic, d.Topic)
	}
}
