package topics

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/meta"
)

// Put applies a [command.PutTopic].
func Put(b *messages.Batch, p *command.PutTopic) command.Result {
	if err := meta.CheckPutTopic(b.Batch, p.Topic); err != nil {
		return command.Result{Err: err}
	}
	if t := b.Topics.Get(p.Topic.Name); t != nil && b.Version >= command.Version2 && p.Topic.ReadQueues < t.ReadQueues {
		if unread := groups.UnreadFrom(b.Batch, t, p.Topic.ReadQueues); unread > 0 {
			return command.Result{Err: fmt.Errorf("%w: the topic %q has %d unread messages in the queues from %d up, which a shrink would hide; "+
				"have them consumed first. Lowering only the write queues (mqadmin updateTopic -r %d -w %[4]d) keeps new ones out",
				command.ErrForbidden, t.Name, unread, p.Topic.ReadQueues, t.ReadQueues)}
		}
	}
	meta.PutTopic(b.Batch, p.Topic)
	return command.Result{}
}
