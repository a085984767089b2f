package remoting

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/transport"
)

// rawFrame lays a frame out by hand, so that decoding is not tested against encoding.
func rawFrame(form byte, header, body string) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(form)<<24|uint32(len(header)))
	return append(append(frame, header...), body...)
}

var (
	javaJSONSend = rawFrame(0, `{"code":310,"extFields":{"a":"shop","b":"orders","c":"TBW102","d":"4","e":"2","f":"0",`+
		`"g":"1700000000000","h":"7","i":"DELAY\u00013\u0002","bname":"b"},"flag":2,"language":"JAVA","opaque":41,`+
		`"serializeTypeCurrentRPC":"JSON","version":409}`, "hello")
	binaryRoute = rawFrame(1, "\x00\x69"+"\x00"+"\x01\x99"+"\x00\x00\x00\x07"+"\x00\x00\x00\x00"+"\x00\x00\x00\x02hi"+
		"\x00\x00\x00\x11"+"\x00\x05topic"+"\x00\x00\x00\x06orders", "")
)

func TestReadsTheJSONForm(t *testing.T) {
	f, err := ReadFrame(bytes.NewReader(javaJSONSend))
	require.NoError(t, err)
	assert.Equal(t, RequestSendCompact, f.Code)
	assert.EqualValues(t, 41, f.Opaque)
	assert.True(t, f.IsOneWay())
	assert.Equal(t, "JAVA", f.Language())
	assert.EqualValues(t, 409, f.Version())
	assert.Equal(t, "hello", string(f.Body))

	var h SendHeader
	require.NoError(t, f.Decode(&h))
	assert.Equal(t, SendHeader{
		ProducerGroup: "shop", Topic: "orders", Template: transport.TemplateTopic, TemplateQueues: 4, QueueID: 2,
		BornMillis: 1700000000000, Flag: 7, Properties: "DELAY\x013\x02",
	}, h)
}

func TestReadsTheBinaryForm(t *testing.T) {
	f, err := ReadFrame(bytes.NewReader(binaryRoute))
	require.NoError(t, err)
	assert.Equal(t, RequestRoute, f.Code)
	assert.EqualValues(t, 7, f.Opaque)
	assert.Equal(t, "hi", f.Remark)

	var h TopicHeader
	require.NoError(t, f.Decode(&h))
	assert.Equal(t, "orders", h.Topic)
}

func TestAReplyHasTheFormAndIDOfItsRequest(t *testing.T) {
	for _, raw := range [][]byte{javaJSONSend, binaryRoute} {
		request, err := ReadFrame(bytes.NewReader(raw))
		require.NoError(t, err)
		encoded, err := request.ErrorReply(transport.Errorf(transport.ReplyNoTopic, "no %q", "<é>")).Encode()
		require.NoError(t, err)

		reply, err := ReadFrame(bytes.NewReader(encoded))
		require.NoError(t, err)
		assert.True(t, reply.IsReply())
		assert.Equal(t, request.Form, reply.Form)
		assert.Equal(t, request.Opaque, reply.Opaque)
		assert.Equal(t, &transport.ReplyError{Code: transport.ReplyNoTopic, Remark: `no "<é>"`}, reply.Err())
	}
}

var malformedFrames = map[string][]byte{
	"too long":               {0x7F, 0xFF, 0xFF, 0xFF},
	"negative length":        {0xFF, 0xFF, 0xFF, 0xFF},
	"too short":              {0, 0, 0, 3, 0, 0, 0},
	"HTTP":                   []byte("GET / HTTP/1.1\r\n\r\n"),
	"unknown form":           rawFrame(2, `{"code":1}`, ""),
	"header past the frame":  {0, 0, 0, 6, 0, 0, 0, 9, '{', '}'},
	"not JSON":               rawFrame(0, `{"code":`, ""),
	"two headers":            rawFrame(0, `{"code":1}{"code":2}`, ""),
	"no code":                rawFrame(0, `{}`, ""),
	"endless field name":     rawFrame(0, `{"code":1,"extFields":{"`+strings.Repeat("n", 1<<15)+`":""}}`, ""),
	"binary header cut":      rawFrame(1, "\x00\x69\x00", ""),
	"negative remark length": rawFrame(1, strings.Repeat("\x00", 13)+"\xFF\xFF\xFF\xFF\x00\x00\x00\x00", ""),
	"field past the header":  rawFrame(1, strings.Repeat("\x00", 17)+"\x00\x00\x00\x03\x00\x09x", ""),
}

func TestRefusesMalformedFrames(t *testing.T) {
	for name, raw := range malformedFrames {
		_, err := ReadFrame(bytes.NewReader(raw))
		assert.ErrorIs(t, err, transport.ErrMalformed, name)
	}
}

func TestTellsACutFrameFromTheEnd(t *testing.T) {
	_, err := ReadFrame(bytes.NewReader(nil))
	assert.Equal(t, io.EOF, err)
	for n := 1; n < len(binaryRoute); n++ {
		_, err := ReadFrame(bytes.NewReader(binaryRoute[:n]))
		assert.Equal(t, io.ErrUnexpectedEOF, err, "cut at %d", n)
	}
}

func TestDoesNotAllocateWhatALengthClaims(t *testing.T) {
	claim := append(binary.BigEndian.AppendUint32(nil, MaxFrameBytes-4), 0, 0, 0, 2, '{')
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadFrame(bytes.NewReader(claim))
	runtime.ReadMemStats(&after)
	require.Equal(t, io.ErrUnexpectedEOF, err)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(MaxFrameBytes/16))
}

func TestAFrameWithNoRoomLosesOnlyItsBody(t *testing.T) {
	const roomBytes = 1 << 20
	header := &TopicHeader{Topic: strings.Repeat("t", 100<<10)}
	var stream bytes.Buffer
	for _, size := range []int{2 * roomBytes, roomBytes / 2, 2 * roomBytes} {
		encoded, err := NewRequest(RequestRoute, header, make([]byte, size)).Encode()
		require.NoError(t, err)
		stream.Write(encoded)
	}
	stream.Truncate(stream.Len() - 1)

	room := semaphore.NewWeighted(roomBytes)
	for _, bodyBytes := range []int{0, roomBytes / 2} {
		f, err := Intake{Room: room}.readFrame(&stream)
		require.NoError(t, err)
		assert.Equal(t, bodyBytes == 0, f.IsShed())
		assert.Len(t, f.Body, bodyBytes)
		var got TopicHeader
		require.NoError(t, f.Decode(&got))
		assert.Equal(t, *header, got)
	}
	_, err := Intake{Room: room}.readFrame(&stream)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.True(t, room.TryAcquire(roomBytes), "all the room was given back")
}

func TestOnlyALargeFrameThatIsNotAdmittedLosesItsBody(t *testing.T) {
	var stream bytes.Buffer
	sizes := []int{smallFrameBytes, smallFrameBytes - 100, 1 << 20, 100}
	for _, size := range sizes {
		encoded, err := NewRequest(RequestRoute, nil, make([]byte, size)).Encode()
		require.NoError(t, err)
		stream.Write(encoded)
	}
	for _, size := range sizes {
		f, err := Intake{Admit: func(int) bool { return false }}.readFrame(&stream)
		require.NoError(t, err)
		assert.Equal(t, size >= smallFrameBytes, f.IsShed(), size)
		assert.Equal(t, f.IsShed(), len(f.Body) != size, size)
	}
	assert.Zero(t, stream.Len())
}

func TestTheLargestFrameRoundTrips(t *testing.T) {
	empty, err := NewRequest(RequestSend, nil, nil).Encode()
	require.NoError(t, err)
	body := bytes.Repeat([]byte("0123456"), MaxFrameBytes/7+1)[:MaxFrameBytes-len(empty)+1]
	_, err = NewRequest(RequestSend, nil, body).Encode()
	require.ErrorContains(t, err, "too large")

	encoded, err := NewRequest(RequestSend, nil, body[1:]).Encode()
	require.NoError(t, err)
	f, err := ReadFrame(bytes.NewReader(encoded))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(body[1:], f.Body))
}

func TestABadFieldIsNamed(t *testing.T) {
	for fields, want := range map[string]string{
		`"topic":"t"`:                        `lacks the field "queueId"`,
		`"topic":"t","queueId":"one"`:        `"queueId" is "one"`,
		`"topic":"t","queueId":"4294967296"`: `not an integer in range`,
	} {
		f, err := ReadFrame(bytes.NewReader(rawFrame(0, `{"code":30,"extFields":{`+fields+`}}`, "")))
		require.NoError(t, err)
		assert.ErrorContains(t, f.Decode(new(QueueHeader)), want)
	}
}

// FuzzReadFrame checks that whatever is read can be decoded as any header without
// a panic, and means the same after a relay has passed it on in the binary form.
func FuzzReadFrame(f *testing.F) {
	f.Add(javaJSONSend)
	f.Add(binaryRoute)
	for _, raw := range malformedFrames {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		frame, err := ReadFrame(bytes.NewReader(raw))
		if err != nil {
			return
		}
		for _, h := range []Header{new(SendHeader), new(PullHeader), new(SendBackHeader), new(QueryOffsetHeader)} {
			_ = frame.Decode(h)
		}
		frame.Form = FormBinary
		encoded, err := frame.Encode()
		if err != nil {
			return // it has outgrown a limit
		}
		again, err := ReadFrame(bytes.NewReader(encoded))
		require.NoError(t, err)
		require.True(t, bytes.Equal(frame.fields, again.fields))
		require.Equal(t, frame.Remark, again.Remark)
		require.Equal(t, frame.Body, again.Body)
	})
}
