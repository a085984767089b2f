package interop

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var pullScenarios = []scenario{
	{name: "pull-limit", run: pullLimit, only: plainJava},
}

// A stock client gets 32 messages, however many it asks for. tminus's own requests get more.
func pullLimit(s *scene) {
	const stored = 40
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, slices.Repeat([]string{"x"}, stored)...)
	s.awaitStored(s.topic, stored)

	found, err := s.process.Pull(s.context(), driver.Pull{Topic: s.topic, Group: s.group, MaxMessages: 100})
	require.NoError(s.t, err)
	assert.Len(s.t, found, 32)

	own := s.call(remoting.RequestPull, &remoting.PullHeader{
		QueueHeader: remoting.QueueHeader{Topic: s.topic}, Group: s.group, MaxMessages: 100,
		Flags: remoting.PullHasFilter, FilterKind: transport.FilterTag, Filter: "*",
	}, nil)
	assert.Len(s.t, s.records(own), differs(s, stored, 32))
}
