package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// PutWebhook sets a group's webhook, and creates the group and its retry topic. A webhook
// without a URL removes the one that the group has.
type PutWebhook struct {
	Group   string
	Webhook transport.Webhook
}

func (*PutWebhook) kind() kind     { return kindPutWebhook }
func (*PutWebhook) since() Version { return Version2 }

func (p *PutWebhook) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &p.Group)
		codec.TextField(f, 2, &p.Webhook.Topic)
		codec.TextField(f, 3, &p.Webhook.URL)
		codec.TextField(f, 4, &p.Webhook.Secret)
		codec.IntField(f, 5, &p.Webhook.Timeout)
		codec.IntField(f, 6, &p.Webhook.Concurrency)
	})
}
