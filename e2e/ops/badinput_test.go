package ops

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func sendWith(change func(*remoting.SendHeader), body []byte) *remoting.Frame {
	h := remoting.SendHeader{Topic: topic, Template: transport.TemplateTopic, TemplateQueues: 4}
	change(&h)
	return remoting.NewRequest(remoting.RequestSend, &h, body)
}

func TestABadRequestGetsItsCodeAndItsCause(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1, Conf: "maxMessageSize=50000"})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	to := func(name string) *remoting.Frame {
		return sendWith(func(h *remoting.SendHeader) { h.Topic = name }, []byte("x"))
	}
	with := func(name, value string) *remoting.Frame {
		return sendWith(func(h *remoting.SendHeader) { h.Properties = h.Properties.With(name, value) }, []byte("x"))
	}
	batch := func(header record.Properties, body []byte) *remoting.Frame {
		return sendWith(func(h *remoting.SendHeader) { h.Batch, h.Properties = true, header }, body)
	}
	good := record.AppendBatch(nil, record.BatchMember{Body: []byte("x")})
	badDelay := record.BatchMember{Body: []byte("x"), Properties: "DELAY\x01soon"}

	conn := dial(t, c.Nodes[0])
	for _, tc := range []struct {
		request *remoting.Frame
		code    transport.Code
		cause   string
	}{
		{remoting.NewRequest(4242, nil, nil), 3, "request code 4242"},
		{remoting.NewRequest(9101, nil, nil), 3, "request code 9101"},
		{remoting.NewRequest(remoting.RequestSend, nil, []byte("x")), 29, "lacks the field"},
		{to("my.topic"), 29, `contains '.'`},
		{to(strings.Repeat("t", 128)), 29, "the limit is 127"},
		{to(transport.ScheduleTopic), 16, "reserved"},
		{sendWith(func(h *remoting.SendHeader) { h.QueueID = 1 }, []byte("x")), 29, "has queues 0 to 0"},
		{with("DELAY", "soon"), 13, `DELAY is "soon"`},
		{with("TIMER_DELAY_SEC", "9223372036854775807"), 13, "ten years"},
		{with("big", strings.Repeat("v", 32_000)), 13, "the limit is 31743"},
		{sendWith(func(*remoting.SendHeader) {}, make([]byte, 50_001)), 13, "the limit is 50000"},
		{sendWith(func(*remoting.SendHeader) {}, nil), 13, "empty"},
		{batch("DELAY\x011", good), 13, "as a whole cannot be delayed"},
		{batch("", good[:10]), 13, "runs past the end"},
		{batch("", record.AppendBatch(good, badDelay)), 13, `DELAY is "soon"`},
		{rig.PullRequest(remoting.QueueHeader{Topic: "missing"}, 0, 0), 17, "missing"},
		{remoting.NewRequest(remoting.RequestHeartbeat, nil, []byte("{")), 29, "JSON"},
	} {
		reply, err := conn.Call(t.Context(), tc.request)
		require.NoError(t, err)
		assert.Equal(t, tc.code, reply.Code, tc.cause)
		assert.Contains(t, reply.Remark, tc.cause)
	}
	assert.Zero(t, awaitStatus(t, c.Nodes[0], func(s transport.Status) bool { return s.Ready }).CommitLogBytes)
}

func TestAMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	t.Parallel()
	n := rig.Start(t, rig.Options{Nodes: 1}).Nodes[0]
	bystander := dial(t, n)
	for _, garbage := range []string{"\x7f\xff\xff\xff", "GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x06\x00\x00\x00\x02{x"} {
		socket, err := net.Dial("tcp", n.Addr())
		require.NoError(t, err)
		require.NoError(t, socket.SetDeadline(time.Now().Add(rig.WaitLimit)))
		_, err = io.WriteString(socket, garbage)
		require.NoError(t, err)
		_, err = socket.Read(make([]byte, 1))
		assert.ErrorIs(t, err, io.EOF, "%q", garbage)
		require.NoError(t, socket.Close())
	}
	reply, err := bystander.Call(t.Context(), rig.SendRequest(queue, "id", 0, []byte("x")))
	require.NoError(t, err)
	assert.NoError(t, reply.Err())
}

// oddRequest is a well-formed frame whose fields are mostly sensible, and
// otherwise at an edge.
func oddRequest(t *testing.T, random *rand.Rand, opaque int) []byte {
	one := func(values ...string) string {
		if random.IntN(8) > 0 {
			return values[0]
		}
		return values[random.IntN(len(values))]
	}
	number := func(usual string) string {
		return one(usual, "0", "1", "-1", "7", "2147483647", "-2147483648", "9223372036854775807", "-9223372036854775808", "x")
	}
	name := func(usual string) string {
		return one(usual, "", "%RETRY%g", "%RETRY%", "%DLQ%g", transport.ScheduleTopic, transport.TimerTopic, "é\x00", strings.Repeat("n", 127))
	}
	fields := map[string]string{
		"topic": name(topic), "consumerGroup": name("g"), "group": name("g"), "producerGroup": "p", "defaultTopic": "TBW102",
		"clientID": name("c"), "key": name("k"), "batch": one("false", "true"), "expressionType": one("TAG", "SQL92"),
		"subscription": one("*", "a > 1", "(("), "suspendTimeoutMillis": "0", "sysFlag": one("4", "0", "5", "-1"),
		"properties": one("DELAY\x011", "", "\x02\x01\x01\x02", "REAL_TOPIC\x01x\x02REAL_QID\x01y\x02DELAY\x01"+number("2"),
			"TIMER_DELAY_MS\x01"+number("1"), "TIMER_DELIVER_MS\x01"+number("1"), "KEYS\x01k  k "),
		"readQueueNums": number("2"), "writeQueueNums": number("2"), "perm": number("6"), "maxNum": number("9"),
	}
	for _, field := range strings.Fields("queueId queueOffset offset commitOffset maxMsgNums maxMsgBytes subVersion timestamp flag " +
		"bornTimestamp reconsumeTimes maxReconsumeTimes delayLevel defaultTopicQueueNums beginTimestamp endTimestamp") {
		fields[field] = number("0")
	}
	codes := []int{10, 10, 10, 11, 12, 14, 15, 17, 25, 29, 30, 31, 32, 33, 34, 35, 36, 36, 38, 41, 42, 46, 105, 9011}
	code := codes[random.IntN(len(codes))]
	if code == 10 {
		fields["sysFlag"] = number("0")
	}
	own := remoting.NewRequest(0, nil, nil) // only our own client is told of every refusal
	header, err := json.Marshal(struct {
		Code     int               `json:"code"`
		Language string            `json:"language"`
		Version  int32             `json:"version"`
		Opaque   int               `json:"opaque"`
		Fields   map[string]string `json:"extFields"`
	}{code, own.Language(), own.Version(), opaque, fields})
	require.NoError(t, err)
	body := one(`{"clientID":"c","consumerGroup":"g","mqSet":[{"topic":"orders","brokerName":"broker-a","queueId":`+number("0")+`}],`+
		`"consumerDataSet":[{"groupName":"g","subscriptionDataSet":[{"topic":"orders","subString":"*"},null]}]}`,
		"", "null", "[]", "\\u", "messageDelayLevel="+number("1")+"ms", string(bytes.Repeat([]byte{0xFF}, 40)))
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	return append(append(binary.BigEndian.AppendUint32(frame, uint32(len(header))), header...), body...)
}

func TestNoRequestStopsANodeOrItsReplay(t *testing.T) {
	t.Parallel()
	const requests = 3000
	c := rig.Start(t, rig.Options{Nodes: 1, Conf: "messageDelayLevel=1ms"})
	n := c.Nodes[0]
	socket, err := net.Dial("tcp", n.Addr())
	require.NoError(t, err)
	require.NoError(t, socket.SetDeadline(time.Now().Add(rig.WaitLimit)))

	random, succeeded := rand.New(rand.NewPCG(1, 2)), 0
	for sent := 0; sent < requests; sent += 100 {
		for i := range 100 {
			_, err := socket.Write(oddRequest(t, random, sent+i))
			require.NoError(t, err)
		}
		for range 100 {
			reply, err := remoting.ReadFrame(socket)
			for err == nil && !reply.IsReply() { // a notice to the group
				reply, err = remoting.ReadFrame(socket)
			}
			require.NoError(t, err)
			if reply.Err() == nil {
				succeeded++
			}
		}
	}
	require.NoError(t, socket.Close())
	assert.Greater(t, succeeded, requests/4, "enough of them got as far as the state")

	before := awaitStatus(t, n, func(s transport.Status) bool { return s.Ready })
	require.NoError(t, n.Restart())
	awaitStatus(t, n, func(s transport.Status) bool { return s.Ready && s.CommitLogBytes >= before.CommitLogBytes })
}
