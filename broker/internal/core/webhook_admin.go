package core

import (
	"cmp"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/webhook"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/transport"
)

// WebhookRequest gives a group its webhook, in one of two forms.
type WebhookRequest struct {
	Group   string
	Webhook transport.Webhook
	Sealed  []byte // from [transport.SealWebhook]
}

// These are for admins alone: a webhook sends a topic's messages out of the
// cluster, and has the leader call whatever it can reach.
var (
	SetWebhook    = declare(Spec{Name: "set webhook", Class: Change}, admins, background((*call).setWebhook))
	RemoveWebhook = declare(Spec{Name: "remove webhook", Class: Change}, admins, (*call).removeWebhook)
)

func (c *call) setWebhook(r WebhookRequest) (_ None, err error) {
	if len(r.Sealed) > 0 {
		r.Webhook, err = transport.UnsealWebhook(c.sealingKey(), r.Sealed)
	}
	w := r.Webhook.WithDefaults()
	if err := cmp.Or(err, transport.CheckGroup(r.Group), w.Check(), webhook.CheckURL(w.URL)); err != nil {
		return None{}, invalidf("%v", err)
	}
	poll := webhookPoll(r.Group, w)
	if err := cmp.Or(poll.check(), command.NewTopic(w.Topic, 1).Check()); err != nil {
		return None{}, err
	}
	if isRetryTopic(w.Topic) || w.Topic == transport.DeadLetterPrefix+r.Group {
		return None{}, invalidf("the topic %q holds a group's retries, or this group's own dead letters; name the topic that is sent to", w.Topic)
	}

	c.groupSettings.Lock()
	defer c.groupSettings.Unlock()
	others, err := c.state.View().Webhooks()
	if err != nil {
		return None{}, err
	}
	delete(others, r.Group)
	if files := filelimit.Current(); len(others) >= files.Webhooks {
		return None{}, invalidf("there are %d webhooks, which is all that the leader's limit of %d open files has room for; remove one", len(others), files.Limit)
	}
	if _, err := c.log.Apply(&command.PutWebhook{Group: r.Group, Webhook: w}); err != nil {
		return None{}, err
	}
	c.audit("an admin has set a webhook", zap.String("group", r.Group), zap.Reflect("webhook", w.Report()))
	return None{}, nil
}

func (c *call) removeWebhook(group string, _ *None) error {
	if err := checkGroup(group); err != nil {
		return err
	}
	return c.proposeAndAudit(&command.PutWebhook{Group: group}, "an admin has removed a webhook", zap.String("group", group))
}

// reportWebhook returns nil for a group that has none.
func (l *leader) reportWebhook(g fsm.Group) *transport.WebhookReport {
	if g.Webhook.URL == "" {
		return nil
	}
	report := g.Webhook.Report()
	report.Failure = l.webhooks.failureOf(g.Name)
	return &report
}
