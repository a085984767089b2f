package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Lock takes or renews a client's locks on those of the queues that no other
// client of the group holds. [Result.Granted] lists them.
type Lock struct {
	Group    string
	ClientID string
	Queues   []QueueID
}

func (*Lock) kind() kind { return kindLock }

func (l *Lock) Code(c *codec.Codec) {
	codec.Text(c, &l.Group)
	codec.Text(c, &l.ClientID)
	codec.List(c, &l.Queues, codeQueueID)
}

// Unlock gives up those of the queues that the client holds.
type Unlock Lock

func (*Unlock) kind() kind            { return kindUnlock }
func (u *Unlock) Code(c *codec.Codec) { (*Lock)(u).Code(c) }

// DropStaleLocks removes the locks that have expired. They are no longer in
// anyone's way, but those of a group that never comes back would stay for ever.
type DropStaleLocks struct{}

func (*DropStaleLocks) kind() kind        { return kindDropStaleLocks }
func (*DropStaleLocks) Code(*codec.Codec) {}
