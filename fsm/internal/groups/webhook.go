package groups

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Webhooks returns all that are set, by group.
func Webhooks(index store.Reader) (map[string]transport.Webhook, error) {
	webhooks := make(map[string]transport.Webhook)
	err := store.Scan(index, store.Prefixed(store.NewKey(store.SpaceWebhook)), func(_ store.Key, value []byte) (bool, error) {
		var put command.PutWebhook
		err := codec.Decode(value, put.Code)
		webhooks[put.Group] = put.Webhook
		return true, err
	})
	return webhooks, err
}

// webhookOf returns zero for a group that has none.
func webhookOf(index store.Reader, group string) (transport.Webhook, error) {
	var put command.PutWebhook
	_, err := store.Get(index, store.GroupKey(store.SpaceWebhook, group), put.Code)
	return put.Webhook, err
}

// PutWebhook applies a [command.PutWebhook].
func PutWebhook(b *store.Batch, p *command.PutWebhook) command.Result {
	key := store.GroupKey(store.SpaceWebhook, p.Group)
	if p.Webhook.URL == "" {
		b.Delete(key)
	} else {
		if err := checkNewGroup(b, p.Group); err != nil {
			return command.Result{Err: err}
		}
		Ensure(b, p.Group)
		ensureRetryTopic(b, p.Group)
		b.Put(key, p.Code)
	}
	b.Wake(store.MetadataSubject)
	return command.Result{}
}

// checkNoWebhook treats a webhook as a member: its next poll would bring a deleted group back.
func checkNoWebhook(b *store.Batch, group string) error {
	if webhook, err := webhookOf(b.Writes, group); b.OK(err) && webhook.URL != "" {
		return fmt.Errorf("%w: the group %q still has a webhook; remove that first", command.ErrForbidden, group)
	}
	return nil
}
