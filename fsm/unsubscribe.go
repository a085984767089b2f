package fsm

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Unsubscribe forgets that a group has ever read a topic, and so stops retention
// from keeping the topic's messages for it. No member may still subscribe to it.
type Unsubscribe struct {
	Group, Topic string
}

func (*Unsubscribe) kind() kind     { return kindUnsubscribe }
func (*Unsubscribe) since() Version { return version2 }

func (u *Unsubscribe) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &u.Group)
		codec.TextField(f, 2, &u.Topic)
	})
}

func (u *Unsubscribe) apply(b *batch) Result {
	t, err := b.liveTopic(u.Topic)
	if err != nil {
		return Result{Err: err}
	}
	if !b.get(groupKey(spaceGroup, u.Group), new(LagAllowance).code) {
		return Result{Err: fmt.Errorf("%w: %.130q", ErrNoGroup, u.Group)}
	}
	members := b.groups.Get(u.Group)
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Subscribes(u.Topic) }); i >= 0 {
		return Result{Err: fmt.Errorf("%w: the member %q of the group %q still subscribes to %q; stop it first",
			ErrForbidden, members[i].ClientID, u.Group, u.Topic)}
	}
	b.unsubscribe(u.Group, u.Topic)
	b.delete(startKey(u.Group, u.Topic))
	b.forgetOffsets(u.Group, t.id)
	for _, space := range []byte{spaceGroupTopic, spaceReset, spaceRewound} {
		b.deleteWhere(groupKey(space, u.Group).uint32(uint32(t.id)), nil)
	}
	return Result{}
}
