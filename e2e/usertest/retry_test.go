package usertest

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// failOn returns a handler that fails with err on one body.
func failOn(body string, err error) client.Handler {
	return func(_ context.Context, m *client.Message) error {
		if string(m.Body) == body {
			return err
		}
		return nil
	}
}

// tries lists deliveries as body/retries.
func tries(in *inbox) (list []string) {
	for _, m := range in.all() {
		list = append(list, fmt.Sprintf("%s/%d", m.Body, m.Retries))
	}
	return list
}

func deadLetters(t *testing.T, c *client.Client, group string, count int) *inbox {
	t.Helper()
	return receive(t, c, transport.DeadLetterPrefix+group, newName(), count)
}

func TestAFailingMessageIsRetriedThenDeadLettered(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group, in := newName(), new(inbox)
	receipt := send(t, c, topic, "bad", client.Tag("a"))
	consume(t, c, topic, group, in.then(failOn("bad", errors.New("no"))), client.MaxRetries(2), client.MatchTags("a"))

	dead := deadLetters(t, c, group, 1).all()[0]
	assert.Equal(t, []string{"bad/0", "bad/1", "bad/2"}, tries(in))
	for _, m := range in.all() {
		assert.Equal(t, []string{receipt.ID, topic}, []string{m.ID, m.Topic})
	}
	assert.Equal(t, []string{receipt.ID, receipt.OffsetID, topic}, []string{dead.ID, dead.OriginID, dead.OriginTopic})
	assert.Equal(t, []string{"bad"}, stored(t, shared, transport.DeadLetterPrefix+group))
}

func TestGivingUpSkipsTheRetriesAndAPanicDoesNot(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group, in := newName(), new(inbox)
	sendAll(t, c, topic, []string{"hopeless", "poison"})
	consume(t, c, topic, group, func(ctx context.Context, m *client.Message) error {
		err := in.then(failOn("hopeless", fmt.Errorf("bad address: %w", client.ErrGiveUp)))(ctx, m)
		if err == nil && m.Retries == 0 {
			panic("the test's own panic")
		}
		return err
	})
	assert.Equal(t, []string{"hopeless"}, deadLetters(t, c, group, 1).bodies())
	in.await(t, 3)
	assert.ElementsMatch(t, []string{"hopeless/0", "poison/0", "poison/1"}, tries(in))
}

func TestRetriesInPlaceKeepTheOrder(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	sendAll(t, c, topic, []string{"a", "bad", "b"}, client.OrderKey("k"))
	clustered := newName()
	for group, options := range map[string][]client.ConsumeOption{clustered: nil, newName(): {client.Broadcast("")}} {
		in := new(inbox)
		consume(t, c, topic, group, in.then(failOn("bad", errors.New("no"))), append(options, client.Orderly(), client.MaxRetries(2))...)
		in.await(t, 5)
		assert.Equal(t, []string{"a/0", "bad/0", "bad/1", "bad/2", "b/0"}, tries(in))
	}
	assert.Equal(t, []string{"bad"}, stored(t, shared, transport.DeadLetterPrefix+clustered))
}

func TestCompressedBodiesAreReadAndBrokenOnesDeadLettered(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	sendRaw := func(codec record.SysFlag, body []byte) {
		header := remoting.SendHeader{
			ProducerGroup: "stock", Topic: topic, Template: transport.TemplateTopic,
			SysFlag: record.FlagCompressed | codec, IdempotencyKey: newName(),
		}
		_, err := shared.Call(t.Context(), remoting.NewRequest(remoting.RequestSendCompact, &header, body))
		require.NoError(t, err)
	}
	sendRaw(record.CodecZlib, []byte("not zlib"))
	var packed bytes.Buffer
	zstdWriter, err := zstd.NewWriter(&packed)
	require.NoError(t, err)
	for codec, w := range map[record.SysFlag]io.WriteCloser{
		0: zlib.NewWriter(&packed), record.CodecLZ4: lz4.NewWriter(&packed), record.CodecZstd: zstdWriter,
	} {
		packed.Reset()
		_, err := io.WriteString(w, "plain")
		require.NoError(t, errors.Join(err, w.Close()))
		sendRaw(codec, packed.Bytes())
	}

	group := newName()
	assert.Equal(t, []string{"plain", "plain", "plain"}, receive(t, c, topic, group, 3, client.Orderly()).bodies())
	assert.Equal(t, []string{"not zlib"}, stored(t, shared, transport.DeadLetterPrefix+group))
}
