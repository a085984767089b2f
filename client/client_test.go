package client_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
)

// The tests here need no broker. Those that do are in e2e/usertest.

// stranded returns a client whose only server hangs up on everyone.
func stranded(t *testing.T) *client.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	c, err := client.New([]string{listener.Addr().String()})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func assertRefused(t *testing.T, err, cause error, text string) {
	t.Helper()
	require.ErrorIs(t, err, client.ErrRefused)
	require.NotErrorIs(t, err, client.ErrUnknown)
	require.ErrorIs(t, err, cause)
	assert.ErrorContains(t, err, text)
}

func TestNewRefusesBadAddresses(t *testing.T) {
	_, err := client.New(nil)
	assertRefused(t, err, client.ErrInvalid, "no server")
	for _, server := range []string{"", "localhost", "a:1,b:2", "a:0", "a:65536", "http://a:1"} {
		_, err := client.New([]string{server})
		assertRefused(t, err, client.ErrInvalid, "HOST:PORT")
	}
}

func TestBadMessagesAreRefusedBeforeTheyAreSent(t *testing.T) {
	c := stranded(t)
	for text, options := range map[string][]client.SendOption{
		"levels start at 1":       {client.Level(-1)},
		"keep one":                {client.Level(1), client.After(time.Second)},
		"more than one":           {client.At(time.Now()), client.After(time.Second)},
		"was it ever set":         {client.At(time.Time{})},
		"no filter could match":   {client.Tag("a||b")},
		"not one word":            {client.Keys("two words")},
		"belongs to the protocol": {client.Property("DELAY", "3")},
		"lacks a name or a value": {client.Property("note", "")},
		"the bytes 1 and 2":       {client.Property("note", "x\x02DELAY\x013")},
		"not UTF-8":               {client.Tag("\xff")},
		"more than 31743 bytes":   {client.Property("note", strings.Repeat("x", 31_743))},
		`the key "" is not`:       {client.Replace("")},
		"the limit is 64":         {client.IdempotencyKey(strings.Repeat("k", 65))},
	} {
		_, err := c.Send(t.Context(), "orders", []byte("x"), options...)
		assertRefused(t, err, client.ErrInvalid, text)
	}
	_, err := c.Send(t.Context(), "orders", nil)
	assertRefused(t, err, client.ErrInvalid, "the body is empty")
	_, err = c.Send(t.Context(), "orders", make([]byte, client.MaxBodyBytes+1))
	assertRefused(t, err, client.ErrInvalid, "the limit is 15728640")
	_, err = c.Send(t.Context(), "my orders", []byte("x"))
	assertRefused(t, err, client.ErrInvalid, "use only ASCII")
}

func TestBadBatchesAreRefusedBeforeTheyAreSent(t *testing.T) {
	c := stranded(t)
	var empty, mixed, large, hollow client.Batch
	mixed.Add([]byte("x"), client.OrderKey("a"))
	mixed.Add([]byte("x"), client.OrderKey("b"))
	large.Add(make([]byte, client.MaxBodyBytes/2))
	large.Add(make([]byte, client.MaxBodyBytes/2))
	hollow.Add([]byte("x"))
	hollow.Add(nil)
	for text, batch := range map[string]*client.Batch{
		"has 0 messages": &empty, "another order key": &mixed, "split the batch": &large, "message 2: the body is empty": &hollow,
	} {
		_, err := c.SendBatch(t.Context(), "orders", batch)
		assertRefused(t, err, client.ErrInvalid, text)
	}
}

func TestBadCallsAboutPendingMessagesAreRefusedBeforeTheyAreSent(t *testing.T) {
	c, ctx := stranded(t), t.Context()
	for text, which := range map[string]client.Selector{"no message is named": client.ByKey(""), "not one word": client.ByKey("a b")} {
		_, err := c.Cancel(ctx, "orders", which)
		assertRefused(t, err, client.ErrInvalid, text)
	}
	for text, to := range map[string]client.When{"no time is given": nil, "was it ever set": client.At(time.Time{})} {
		_, err := c.Move(ctx, "orders", client.ByKey("k"), to)
		assertRefused(t, err, client.ErrInvalid, text)
	}
	_, err := c.CountPending(ctx, "orders", client.PendingQuery{From: time.Unix(2, 0), Until: time.Unix(1, 0)})
	assertRefused(t, err, client.ErrInvalid, "swap them")
	_, err = c.LookupPending(ctx, "orders", "")
	assertRefused(t, err, client.ErrInvalid, "the id is empty")
	assertRefused(t, c.DeleteTopic(ctx, "my orders"), client.ErrInvalid, "use only ASCII")

	var errs []error
	for _, err := range c.ListPending(ctx, "my orders", client.PendingQuery{}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	assertRefused(t, errs[0], client.ErrInvalid, "use only ASCII")
}

func accept(context.Context, *client.Message) error { return nil }

func TestBadConsumersAreRefused(t *testing.T) {
	c := stranded(t)
	notOffsets := filepath.Join(t.TempDir(), "settings.json")
	require.NoError(t, os.WriteFile(notOffsets, []byte(`{"colour":"blue"}`), 0o600))
	for text, option := range map[string]client.ConsumeOption{
		"names no tag":          client.MatchTags(),
		"each tag by itself":    client.MatchTags("a || b"),
		"SQL filter is empty":   client.MatchSQL(" "),
		"named twice":           client.AndTopic("orders", client.Filter{}),
		"own retry topic":       client.AndTopic("%RETRY%billing", client.Filter{}),
		"the concurrency is 0":  client.Concurrency(0),
		"retries is -1":         client.MaxRetries(-1),
		"the prefetch is 0":     client.Prefetch(0, 1),
		"not a file of offsets": client.Broadcast(notOffsets),
	} {
		assertRefused(t, c.Consume(t.Context(), "orders", "billing", accept, option), client.ErrInvalid, text)
	}
	assertRefused(t, c.Consume(t.Context(), "orders", "", accept), client.ErrInvalid, "group name is empty")
	assertRefused(t, c.Consume(t.Context(), "orders", "billing", nil), client.ErrInvalid, "handler is nil")
}

func TestWithNoServerASendIsRefusedAndNotUnknown(t *testing.T) {
	c := stranded(t)
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := c.Send(ctx, "orders", []byte("x"))
	assertRefused(t, err, context.DeadlineExceeded, `send to "orders"`)
	_, err = c.Status(t.Context())
	assertRefused(t, err, client.ErrUnavailable, "check the addresses")
}

func TestAClosedClientRefusesEveryCall(t *testing.T) {
	c := stranded(t)
	c.Close()
	ctx := t.Context()
	_, sendErr := c.Send(ctx, "orders", []byte("x"))
	_, statusErr := c.Status(ctx)
	_, lookupErr := c.LookupKey(ctx, "orders", "k")
	for _, err := range []error{sendErr, statusErr, lookupErr, c.CreateTopic(ctx, "orders", 1), c.Consume(ctx, "orders", "billing", accept)} {
		assertRefused(t, err, client.ErrClosed, "closed")
	}
}
