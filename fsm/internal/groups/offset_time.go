package groups

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

type offsetTime struct{ offset, time int64 }

func (t *offsetTime) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &t.offset)
		codec.IntField(f, 2, &t.time)
	})
}

func offsetTimeKey(group string, ref store.QueueRef) store.Key {
	return store.NewKey(store.SpaceOffsetTime).Queue(ref).Text(group)
}

// noteOffsetTime writes nothing for a group that keeps up: a message is then next
// from when it arrives.
func noteOffsetTime(b *store.Batch, group string, ref store.QueueRef, offset int64) {
	if b.Version >= command.Version2 && offset < b.Bounds.Get(ref).Max {
		b.Put(offsetTimeKey(group, ref), (&offsetTime{offset, b.Now}).Code)
	}
}

// OffsetTime returns when a group that pulls came to an offset, or 0 if it was there before the message.
func OffsetTime(index store.Reader, group string, ref store.QueueRef, offset int64) (int64, error) {
	var t offsetTime
	if _, err := store.Get(index, offsetTimeKey(group, ref), t.Code); err != nil || t.offset != offset {
		return 0, err
	}
	return t.time, nil
}
