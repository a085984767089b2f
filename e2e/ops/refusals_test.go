package ops

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// sentBy returns a request as another client would write it. Its version must have three digits.
func sentBy(t *testing.T, language string, version int, request *remoting.Frame) *remoting.Frame {
	request.Form = remoting.FormJSON
	encoded, err := request.Encode()
	require.NoError(t, err)
	own := fmt.Appendf(nil, `"language":%q,"version":%d`, request.Language(), request.Version())
	other := fmt.Appendf(nil, `"language":%q,"version":%d`, language, version)
	encoded = bytes.Replace(encoded, own, other, 1)
	for _, length := range [][]byte{encoded, encoded[4:]} { // of the frame, and of its header
		binary.BigEndian.PutUint32(length, binary.BigEndian.Uint32(length)+uint32(len(other)-len(own)))
	}
	decoded, err := remoting.ReadFrame(bytes.NewReader(encoded))
	require.NoError(t, err)
	require.Equal(t, language, decoded.Language())
	return decoded
}

func TestARefusalGoesOnlyToAClientThatReadsItAsOne(t *testing.T) {
	t.Parallel()
	c := rig.Prepare(t, rig.Options{})
	alone := c.Nodes[0]
	require.NoError(t, alone.Start())
	idOf(t, alone)

	clients := []struct {
		name, language string
		version        int
	}{{"stock Go", "GO", 317}, {"Java", "JAVA", 409}, {"tminus", "GO", 479}, {"unknown", "RUST", 100}}
	for code, c := range map[transport.Code]struct {
		header remoting.Header
		told   []string
	}{
		remoting.RequestSendBack:     {&remoting.SendBackHeader{Group: "g"}, []string{"Java", "tminus"}},
		remoting.RequestConsumerList: {&remoting.GroupHeader{Group: "g"}, []string{"Java", "tminus"}},
		remoting.RequestUpdateTopic:  {&remoting.UpdateTopicHeader{Topic: topic}, []string{"Java", "tminus"}},
		remoting.RequestQueryOffset:  {&remoting.QueryOffsetHeader{QueueHeader: queue, Group: "g"}, []string{"tminus"}},
		remoting.RequestMaxOffset:    {&queue, []string{"stock Go", "Java", "tminus", "unknown"}},
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			t.Parallel()
			conn, replies := dial(t, alone), make(chan string, len(clients))
			for _, client := range clients {
				request := sentBy(t, client.language, client.version, remoting.NewRequest(code, c.header, nil))
				go func() {
					if reply, err := conn.Call(t.Context(), request); err == nil && assert.Equal(t, transport.ReplyUnavailable, reply.Code) {
						replies <- client.name
					}
				}()
			}
			var told []string
			for range c.told {
				told = append(told, <-replies)
			}
			// The others were given up on at the same time, so their replies would follow at once.
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			select {
			case name := <-replies:
				told = append(told, name)
			case <-ctx.Done():
			}
			assert.ElementsMatch(t, c.told, told)
		})
	}
}

// The C++ client commits a message's offset even if its send-back times out.
func TestASendBackOfTheCPPClientOutlastsAnOutageAndItsConnection(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	survivor := leaderOf(t, c)
	conn := dial(t, survivor)
	mustCall(t, conn, rig.SendRequest(queue, "id", 0, []byte("failed")))
	records, err := record.DecodeAll(mustCall(t, conn, rig.PullRequest(queue, 0, 0)).Body)
	require.NoError(t, err)
	rig.Kill(c.Others(survivor)...)
	awaitStatus(t, survivor, func(s transport.Status) bool { return s.LeaderID == "" })

	sendBack := &remoting.SendBackHeader{Group: "billing", Position: records[0].Position, DelayLevel: -1}
	require.NoError(t, conn.Send(sentBy(t, "CPP", 301, remoting.NewRequest(remoting.RequestSendBack, sendBack, nil))))
	reply, err := conn.Call(t.Context(), rig.SendRequest(queue, "later", 0, []byte("x")))
	require.NoError(t, err)
	require.Equal(t, transport.ReplyUnavailable, reply.Code, "other requests have been given up on by now")
	conn.Close()

	require.NoError(t, c.Start(t.Context()))
	operator := connect(t, c)
	require.Eventually(t, func() bool {
		page, err := operator.DeadLetters(t.Context(), "billing", "", 10)
		return err == nil && len(page.Letters) == 1
	}, rig.WaitLimit, 50*time.Millisecond)
}
