package webhook

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/broker/internal/msgjson"
	"github.com/tminusmq/tminus/transport"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// serve returns a webhook whose target is a handler on loopback.
func serve(t *testing.T, handler http.HandlerFunc) transport.Webhook {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return transport.Webhook{URL: server.URL + "/token", Secret: transport.NewWebhookSecret()}.WithDefaults()
}

func post(t *testing.T, webhook transport.Webhook) (time.Duration, error) {
	target, err := New("billing", webhook)
	require.NoError(t, err)
	defer target.Close()
	return target.Post(t.Context(), msgjson.Message{ID: "1", Body: "hello"}, noon)
}

// The values are those that the Standard Webhooks libraries test with.
func TestTheSignatureIsTheStandardOne(t *testing.T) {
	key, err := transport.Webhook{Secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}.Key()
	require.NoError(t, err)
	assert.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)))
}

func TestOnly2xxSucceedsAndNoRedirectIsFollowed(t *testing.T) {
	for status, succeeds := range map[int]bool{200: true, 204: true, 299: true, 302: false, 307: false, 404: false, 503: false} {
		_, err := post(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/token", r.URL.Path)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		if succeeds {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, fmt.Sprint("status ", status))
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"90": 90 * time.Second, "99999999999999999999": transport.MaxRetryDelay, "-5": 0, "soon": 0, "": 0,
		"Tue, 01 Jan 2030 12:05:00 GMT": 5 * time.Minute, "Tue, 01 Jan 2030 11:00:00 GMT": 0,
	} {
		got, err := post(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		require.Error(t, err)
		assert.Equal(t, want, got, header)
	}
}

func TestATargetThatNeverAnswersTimesOut(t *testing.T) {
	webhook := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that its client leaves
		<-r.Context().Done()
	})
	webhook.Timeout = 20 * time.Millisecond
	_, err := post(t, webhook)
	assert.EqualError(t, err, "the target did not answer within 20ms")
}

func TestTheGuardSeesTheAddressBehindAName(t *testing.T) {
	webhook := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request got past the guard") })
	webhook.URL = strings.Replace(webhook.URL, "127.0.0.1", "localhost", 1)
	var judged atomic.Value
	target, err := newTarget("billing", webhook, func(_, address string, _ syscall.RawConn) error {
		judged.Store(address)
		return assert.AnError
	})
	require.NoError(t, err)
	defer target.Close()
	_, err = target.Post(t.Context(), msgjson.Message{}, noon)
	require.ErrorIs(t, err, assert.AnError)
	assert.NotContains(t, err.Error(), "token")
	assert.Regexp(t, `^(127\.0\.0\.1|\[::1\]):\d+$`, judged.Load())
}
