package transport

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// The defaults and limits of a [Webhook].
const (
	DefaultWebhookTimeout     = 15 * time.Second
	DefaultWebhookConcurrency = 8

	maxWebhookTimeout     = 5 * time.Minute
	maxWebhookConcurrency = 256
	maxWebhookURLBytes    = 2048

	// These three are from the Standard Webhooks specification.
	webhookSecretPrefix = "whsec_"
	minWebhookKeyBytes  = 24
	maxWebhookKeyBytes  = 64
)

// Webhook makes a consumer group an HTTP target: the leader posts it each message of a topic.
type Webhook struct {
	Topic  string `json:"topic"`
	URL    string `json:"url"`
	Secret Secret `json:"secret"` // signs each request; see [NewWebhookSecret]

	Timeout     time.Duration `json:"timeoutNanos,omitempty"` // of one request; 0 is the default
	Concurrency int           `json:"concurrency,omitempty"`  // requests at once from each Raft group; 0 is the default
}

// NewWebhookSecret returns a random secret, in the form that Standard Webhooks libraries take.
func NewWebhookSecret() Secret {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return Secret(webhookSecretPrefix + base64.StdEncoding.EncodeToString(key))
}

// WithDefaults fills in what w leaves at 0.
func (w Webhook) WithDefaults() Webhook {
	w.Timeout, w.Concurrency = cmp.Or(w.Timeout, DefaultWebhookTimeout), cmp.Or(w.Concurrency, DefaultWebhookConcurrency)
	return w
}

// Key returns the bytes that the secret stands for.
func (w Webhook) Key() ([]byte, error) {
	encoded, hasPrefix := strings.CutPrefix(string(w.Secret), webhookSecretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !hasPrefix || err != nil || len(key) < minWebhookKeyBytes || len(key) > maxWebhookKeyBytes {
		return nil, fmt.Errorf("a webhook's secret must be %s and the base64 of %d to %d bytes", webhookSecretPrefix, minWebhookKeyBytes, maxWebhookKeyBytes)
	}
	return key, nil
}

// Check returns an error unless w is well formed. No error repeats the URL, which may hold a token.
func (w Webhook) Check() error {
	target, err := url.Parse(w.URL)
	switch {
	case len(w.URL) > maxWebhookURLBytes:
		return fmt.Errorf("the URL has %d bytes; the limit is %d", len(w.URL), maxWebhookURLBytes)
	case err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "":
		return errors.New("the URL must be such as https://example.com/hook, with http or https and a host")
	case w.Timeout != 0 && (w.Timeout < time.Millisecond || w.Timeout > maxWebhookTimeout):
		return fmt.Errorf("the timeout is %s; give from 1ms to %.0fm", w.Timeout, maxWebhookTimeout.Minutes())
	case w.Concurrency < 0 || w.Concurrency > maxWebhookConcurrency:
		return fmt.Errorf("the concurrency is %d; give 1 to %d", w.Concurrency, maxWebhookConcurrency)
	}
	_, err = w.Key()
	return cmp.Or(CheckTopic(w.Topic), err)
}

// Report returns what anyone who may see the group is told of w.
func (w Webhook) Report() WebhookReport {
	report := WebhookReport{Topic: w.Topic, TimeoutMillis: w.Timeout.Milliseconds(), Concurrency: w.Concurrency}
	if target, err := url.Parse(w.URL); err == nil {
		report.Origin = target.Scheme + "://" + target.Host
	}
	return report
}

// WebhookReport describes a [Webhook] without its secrets.
type WebhookReport struct {
	Topic         string `json:"topic"`
	Origin        string `json:"origin"` // the URL's scheme and host; the rest may hold a token
	TimeoutMillis int64  `json:"timeoutMillis"`
	Concurrency   int    `json:"concurrency"`

	// Failure says why the latest attempt under the present leader failed, if it did.
	Failure string `json:"failure,omitempty"`
}
