package interop

import (
	"math"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

var lookupScenarios = []scenario{
	{name: "lookup", run: lookup},
}

// finder returns the bodies that a lookup finds.
type finder func(value string) ([]string, error)

func lookup(s *scene) {
	s.setQueues(s.topic, 2)
	receipts := s.produce(driver.Sync,
		driver.Outgoing{Body: "placed", Keys: []string{"order-1", "ann"}},
		driver.Outgoing{Body: "paid", Keys: []string{"order-1"}},
		driver.Outgoing{Body: "other", Keys: []string{"order-10", "ann"}},
	)
	byOffsetID, byUniqueKey, byKey := s.ask(driver.ByID), s.ask(driver.ByID), s.ask(driver.ByKey)
	if s.client.family == stockGo { // it has no calls for these
		byOffsetID, byUniqueKey, byKey = s.viewRaw, s.queryRaw, s.queryRaw
	}
	finds := func(find finder, value string, want ...string) {
		s.t.Helper()
		got, err := find(value)
		require.NoError(s.t, err, value)
		assert.ElementsMatch(s.t, want, got, value)
	}
	// RocketMQ indexes a message some time after it acknowledges it.
	s.eventually("the index", func() bool {
		found, _ := s.queryRaw("ann")
		return len(found) == 2
	})

	finds(byOffsetID, receipts[1].OffsetID, "paid")
	finds(byUniqueKey, receipts[0].ID, "placed")
	finds(byKey, "order-1", "placed", "paid")
	finds(byKey, "ann", "placed", "other")
	found, _ := byKey("order") // to some clients, finding nothing is an error
	assert.Empty(s.t, found, "a prefix of a key is not a key")
}

// ask looks up through the client.
func (s *scene) ask(index driver.Index) finder {
	return func(value string) ([]string, error) {
		found, err := s.process.Lookup(s.context(), driver.Lookup{Topic: s.topic, Index: index, Value: value})
		return bodies(found), err
	}
}

// viewRaw asks the broker that an offset id names, as mqadmin does.
func (s *scene) viewRaw(offsetID string) ([]string, error) {
	host, position, err := record.ParseMessageID(offsetID)
	if err != nil {
		return nil, err
	}
	header := &remoting.ViewMessageHeader{Topic: s.topic, Position: position}
	return s.found(s.callOn(s.target.dial(s.t, host.String(), nil), remoting.RequestViewMessage, header, nil))
}

func (s *scene) queryRaw(key string) ([]string, error) {
	header := &remoting.QueryByKeyHeader{Topic: s.topic, Key: key, MaxMessages: 32, UntilMillis: math.MaxInt64}
	return s.found(s.call(remoting.RequestQueryByKey, header, nil))
}

func (s *scene) found(reply *remoting.Frame) ([]string, error) {
	if err := reply.Err(); err != nil {
		return nil, err
	}
	return storedBodies(s.records(reply)), nil
}
