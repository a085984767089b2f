// Package webhook posts a message to an HTTP target, signed as the Standard Webhooks
// specification says.
//
// It makes one attempt, and says how that went. Which message goes when is up to package core.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/tminusmq/tminus/broker/internal/msgjson"
	"github.com/tminusmq/tminus/transport"
)

const (
	// maxReplyBytes bounds a reply's header, and how much of its body is read to keep the connection.
	maxReplyBytes = 64 << 10
	idleTimeout   = 30 * time.Second
)

// Target is one group's webhook. It is safe for concurrent use.
type Target struct {
	group   string
	webhook transport.Webhook
	key     []byte
	client  *http.Client
}

// New returns a target that opens no more connections than its concurrency. The caller must close it.
func New(group string, webhook transport.Webhook) (*Target, error) {
	return newTarget(group, webhook, guardDial)
}

func newTarget(group string, webhook transport.Webhook, guard func(network, address string, c syscall.RawConn) error) (*Target, error) {
	key, err := webhook.Key()
	if err != nil {
		return nil, err
	}
	return &Target{group, webhook, key, &http.Client{
		// It uses no proxy, whose address is all that the guard would see.
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Control: guard, Timeout: webhook.Timeout}).DialContext, TLSHandshakeTimeout: webhook.Timeout,
			MaxConnsPerHost: webhook.Concurrency, MaxIdleConnsPerHost: webhook.Concurrency, IdleConnTimeout: idleTimeout,
			MaxResponseHeaderBytes: maxReplyBytes, DisableCompression: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close closes the connections that are idle.
func (t *Target) Close() { t.client.CloseIdleConnections() }

// event has the form that the specification recommends.
type event struct {
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp,omitzero"` // when the message was due, or else sent
	Data      msgjson.Message `json:"data"`
}

// Post succeeds if the target answers with 2xx. With a failure it returns the delay that the
// target has asked for, or 0. No error repeats the URL, which may hold a token.
func (t *Target) Post(ctx context.Context, m msgjson.Message, now time.Time) (retryAfter time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, t.webhook.Timeout)
	defer cancel()
	response, err := t.send(ctx, m, now)
	if errors.Is(err, context.DeadlineExceeded) {
		return 0, fmt.Errorf("the target did not answer within %s", t.webhook.Timeout)
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		return 0, withURL.Err
	} else if err != nil {
		return 0, err
	}
	// The status is the answer, whatever becomes of the body.
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes)
	_ = response.Body.Close()
	if response.StatusCode/100 == 2 {
		return 0, nil
	}
	return parseRetryAfter(response.Header.Get("Retry-After"), now), fmt.Errorf("the target answered with status %d", response.StatusCode)
}

func (t *Target) send(ctx context.Context, m msgjson.Message, now time.Time) (*http.Response, error) {
	e := event{"tminus.message", m.Due, m}
	if m.Due.IsZero() {
		e.Timestamp = m.Born
	}
	body, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.webhook.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	id, timestamp := t.idOf(m), strconv.FormatInt(now.Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tminus")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", sign(t.key, id, timestamp, body))
	return t.client.Do(request)
}

// idOf is the same at every attempt. A message's own id would not do: its producer
// may have put any byte in it, and two groups may post it to one target.
func (t *Target) idOf(m msgjson.Message) string {
	digest := sha256.Sum256([]byte(t.group + " " + m.Topic + " " + m.ID))
	return fmt.Sprintf("msg_%x", digest[:16])
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// parseRetryAfter reads seconds or a date, and returns 0 for anything else.
func parseRetryAfter(text string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, transport.MaxRetryDelay)
	}
	if date, err := http.ParseTime(text); err == nil {
		return min(max(date.Sub(now), 0), transport.MaxRetryDelay)
	}
	return 0
}
