package command

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// Filter picks those of a topic's pending messages that meet all of its conditions.
// The zero value picks them all.
type Filter struct {
	Key         string // one of its business keys
	KeyPrefix   string // the start of one of them
	Tag         string
	FromMillis  int64 // due at or after this Unix time
	UntilMillis int64 // and before this one, unless it is 0
}

// FilterFields describes a filter, also where the state stores one.
func FilterFields(f *codec.Fields, filter *Filter) {
	codec.TextField(f, 1, &filter.Key)
	codec.TextField(f, 2, &filter.KeyPrefix)
	codec.TextField(f, 3, &filter.Tag)
	codec.IntField(f, 4, &filter.FromMillis)
	codec.IntField(f, 5, &filter.UntilMillis)
}

// DueRange returns the range of due times, in Unix nanoseconds.
func (f Filter) DueRange() (from, until int64) {
	nanos := func(millis int64) int64 {
		return min(max(millis, 0), math.MaxInt64/int64(time.Millisecond)) * int64(time.Millisecond)
	}
	return nanos(f.FromMillis), nanos(cmp.Or(f.UntilMillis, math.MaxInt64))
}

// Matches reports whether a message's keys and tag meet the conditions on them.
func (f Filter) Matches(p record.Properties) bool {
	hasKey, hasPrefix := f.Key == "", f.KeyPrefix == ""
	for key := range p.Keys() {
		hasKey = hasKey || key == f.Key
		hasPrefix = hasPrefix || strings.HasPrefix(key, f.KeyPrefix)
	}
	return hasKey && hasPrefix && (f.Tag == "" || f.Tag == p.Get(record.PropertyTags))
}
