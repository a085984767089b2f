package http

import (
	"cmp"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
)

type webhookBody struct {
	Topic       string            `json:"topic"`
	URL         string            `json:"url"`
	Secret      *transport.Secret `json:"secret,omitempty"`
	Timeout     string            `json:"timeout,omitempty"`
	Concurrency int               `json:"concurrency,omitempty"`
}

type webhookSet struct {
	Secret transport.Secret `json:"secret,omitempty"` // if the request had none
}

func (r *request) setWebhook(body webhookBody) (reply webhookSet, _ error) {
	group, err := r.groupName()
	timeout, timeoutErr := parseDuration("timeout", cmp.Or(body.Timeout, "0s"))
	if err := cmp.Or(err, timeoutErr); err != nil {
		return reply, err
	}
	if body.Secret == nil {
		reply.Secret = transport.NewWebhookSecret()
		body.Secret = &reply.Secret
	}
	err = changeEverywhere(r, core.SetWebhook, core.WebhookRequest{Group: group, Webhook: transport.Webhook{
		Topic: body.Topic, URL: body.URL, Secret: *body.Secret, Timeout: timeout, Concurrency: body.Concurrency,
	}})
	return reply, describe(err, "set the webhook of %q", group)
}

func (r *request) removeWebhook(struct{}) (none struct{}, _ error) {
	group, err := r.groupName()
	if err != nil {
		return none, err
	}
	return none, describe(changeEverywhere(r, core.RemoveWebhook, group), "remove the webhook of %q", group)
}
