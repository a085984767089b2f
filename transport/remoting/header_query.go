package remoting

import (
	"strconv"
	"strings"
)

// PartialQueryReply is a [QueryByKeyReply] that also names the matches for which
// its frame had no room. Stock clients see only the former.
type PartialQueryReply struct {
	QueryByKeyReply
	Omitted []int64 // tminus's own: each a position for [RequestViewMessage]
}

func (h *PartialQueryReply) bind(b *binder) {
	h.QueryByKeyReply.bind(b)
	bindInts(b, "tminusOmitted", &h.Omitted)
}

// bindInts is for an optional list of numbers, which are joined by commas.
func bindInts(b *binder, name string, v *[]int64) {
	if !b.decoding {
		items := make([]string, len(*v))
		for i, n := range *v {
			items[i] = strconv.FormatInt(n, 10)
		}
		bindText(b, name, new(strings.Join(items, ",")), optional)
		return
	}
	text, _ := b.lookup(name, optional)
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		n, err := strconv.ParseInt(item, 10, 64)
		if err != nil {
			b.reject(name, text, "a list of integers")
		}
		*v = append(*v, n)
	}
}
