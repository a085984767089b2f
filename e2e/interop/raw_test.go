package interop

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// rawScenarios use no client library, so they run in just one client's turn.
var rawScenarios = []scenario{
	{name: "raw-sends", run: rawSends, only: []family{stockGo}},
	{name: "raw-reads", run: rawReads, only: []family{stockGo}},
	{name: "raw-sql-dialect", run: sqlDialect, only: []family{stockGo}},
}

func property(name, value string) record.Properties {
	return record.Properties("").With(name, value)
}

// Clients choose whether to resend by the reply's code.
func rawSends(s *scene) {
	const maxBodyBytes = 4 << 20
	s.setQueues(s.topic, 1)
	replies := func(what string, want transport.Code, reply *remoting.Frame) {
		s.t.Helper()
		assert.Equal(s.t, want, reply.Code, "%s: %s", what, reply.Remark)
	}
	level := func(text string) *remoting.Frame {
		return s.trySend(s.topic, 0, "x", property(record.PropertyDelayLevel, text))
	}
	replies("level 0", transport.ReplySuccess, level("0"))
	replies("a negative level", transport.ReplySuccess, level("-1"))
	replies("a level that is no number", differs(s, transport.ReplyIllegalMessage, transport.ReplySystemError), level("soon"))
	replies("any queue", transport.ReplySuccess, s.trySend(s.topic, -1, "x", ""))
	replies("no such queue", transport.ReplyInvalidParameter, s.trySend(s.topic, 1, "x", ""))
	replies("an empty body", differs(s, transport.ReplyIllegalMessage, transport.ReplySystemError), s.trySend(s.topic, 0, "", ""))
	replies("too large a body", transport.ReplyIllegalMessage, s.trySend(s.topic, 0, strings.Repeat("x", maxBodyBytes+1), ""))
	replies("a reserved topic", transport.ReplyNoPermission, s.trySend(transport.ScheduleTopic, 0, "x", ""))
	replies("a bad topic name", transport.ReplyInvalidParameter, s.trySend("no spaces", 0, "x", ""))
	replies("an unknown request", transport.ReplyNotSupported, s.call(7777, nil, nil))
	assert.Len(s.t, s.awaitStored(s.topic, 3), 3, "only what was accepted is stored")
}

// Consumers commit the offsets that these replies give them.
func rawReads(s *scene) {
	s.setQueues(s.topic, 2)
	s.put(s.topic, 0, "one", "two")
	s.awaitStored(s.topic, 2)
	full, empty := remoting.QueueHeader{Topic: s.topic}, remoting.QueueHeader{Topic: s.topic, QueueID: 1}

	pulls := func(queue remoting.QueueHeader, offset int64, filter string, want transport.Code, next int64) {
		s.t.Helper()
		reply := s.call(remoting.RequestPull, &remoting.PullHeader{
			QueueHeader: queue, Group: s.group, Offset: offset, MaxMessages: 1,
			Flags: remoting.PullHasFilter, FilterKind: transport.FilterTag, Filter: filter,
		}, nil)
		assert.Equal(s.t, want, reply.Code, reply.Remark)
		var header remoting.PullReply
		require.NoError(s.t, reply.Decode(&header))
		assert.Equal(s.t, next, header.NextOffset)
	}
	pulls(full, 0, "*", transport.ReplySuccess, 1)
	pulls(full, 2, "*", transport.ReplyNothingNew, 2)
	pulls(full, 9, "*", transport.ReplyOffsetMoved, 2)
	pulls(empty, 0, "*", transport.ReplyNothingNew, 0)
	pulls(empty, 9, "*", transport.ReplyOffsetMoved, 0)
	pulls(full, 0, "absent", transport.ReplyNothingMatched, 2)

	offset := func(code transport.Code, header remoting.Header) int64 {
		s.t.Helper()
		var reply remoting.OffsetReply
		require.NoError(s.t, s.must(code, header, nil).Decode(&reply))
		return reply.Offset
	}
	assert.EqualValues(s.t, 0, offset(remoting.RequestMinOffset, &full))
	assert.EqualValues(s.t, 2, offset(remoting.RequestMaxOffset, &full))
	assert.EqualValues(s.t, 0, offset(remoting.RequestSearchOffset, &remoting.SearchOffsetHeader{QueueHeader: full, Millis: 1}))
	assert.EqualValues(s.t, 2, offset(remoting.RequestSearchOffset, &remoting.SearchOffsetHeader{QueueHeader: full, Millis: 1 << 50}))

	assert.EqualValues(s.t, -1, s.committed(s.group, s.topic, 0))
	for _, commit := range []int64{2, 1} { // a commit may go back
		s.must(remoting.RequestCommitOffset, &remoting.CommitOffsetHeader{QueueHeader: full, Group: s.group, Offset: commit}, nil)
		assert.Equal(s.t, commit, s.committed(s.group, s.topic, 0))
	}
}

// Each message's body is the value of its property "a", or "none".
func sqlDialect(s *scene) {
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "none")
	for _, value := range []string{"1", "5", "5.5", "x", "true"} {
		require.NoError(s.t, s.trySend(s.topic, 0, value, property("a", value)).Err())
	}
	s.awaitStored(s.topic, 6)
	header := func(filter string) remoting.PullHeader {
		return remoting.PullHeader{
			QueueHeader: remoting.QueueHeader{Topic: s.topic}, Group: s.group, MaxMessages: 1,
			Flags: remoting.PullHasFilter, FilterKind: transport.FilterSQL, Filter: filter,
		}
	}
	for filter, want := range map[string]string{
		"a = 5":                          "5",
		"a <> 5":                         "1",
		"a > 1":                          "5",
		"a > 1.0":                        "5 5.5",
		"NOT (a > 1)":                    "1",
		"a between 1 and 5":              "1 5",
		"a NOT BETWEEN 2 AND 5":          "1",
		"a = 'x'":                        "x",
		"a <> 'x'":                       "1 5 5.5 true",
		"a IN ('1', 'x')":                "1 x",
		"a NOT IN ('1', 'x')":            "5 5.5 true",
		"a IS NULL":                      "none",
		"a IS NOT NULL":                  "1 5 5.5 x true",
		"a = TRUE":                       "true",
		"a STARTSWITH '5'":               "5 5.5",
		"a NOT CONTAINS '5'":             "1 x true",
		"NOT (a ENDSWITH '5')":           "none 1 x true",
		"b = 1 OR a = 'x'":               "x",
		"NOT (b = 1 AND a = 'x')":        "1 5 5.5 true",
		"a = 'x' OR a = 1":               "1 x",
		"a = 1 OR a = 'x'":               "1",
		"a = b":                          "none",
		"a = '1' OR a = '5' AND b = 'y'": "1",
	} {
		assert.Equal(s.t, want, strings.Join(storedBodies(s.pull(header(filter))), " "), filter)
	}
	for filter, want := range map[string]transport.Code{
		"a != 1":      transport.ReplyBadFilter,
		"a > 'x'":     transport.ReplyBadFilter,
		"a = 1 b = 2": differs(s, transport.ReplyBadFilter, transport.ReplySuccess),
	} {
		check := remoting.FilterCheck{
			ClientID: inspectorGroup, Group: s.group,
			Subscription: remoting.Subscription{Topic: s.topic, FilterKind: transport.FilterSQL, Filter: filter},
		}
		assert.Equal(s.t, want, s.call(remoting.RequestCheckFilter, nil, remoting.EncodeBody(check)).Code, filter)
	}
	unchecked := s.call(remoting.RequestPull, new(header("a != 1")), nil)
	assert.Equal(s.t, differs(s, transport.ReplyBadFilter, transport.ReplySuccess), unchecked.Code, "a pull with a bad filter")
}
