package remoting

import (
	"slices"
	"strconv"
	"sync"

	"github.com/tminusmq/tminus/transport"
)

// Header is the typed form of a frame's fields. It is implemented by pointers
// to the structs of this package whose names end in Header or Reply.
type Header interface {
	// bind ties each struct field to its name on the wire. One description
	// serves both directions, so they cannot drift apart.
	bind(b *binder)
}

// Decode fills header from f's fields and ignores fields that it does not
// know. For one that is missing or unreadable it returns a [*transport.ReplyError].
func (f *Frame) Decode(header Header) error {
	b := newBinder(f.Code, true)
	defer b.recycle()
	for name, value := range f.fields.all() {
		b.read = append(b.read, field{name, value})
	}
	header.bind(b)
	return b.err
}

func encodeHeader(code transport.Code, header Header) fields {
	if header == nil {
		return nil
	}
	b := newBinder(code, false)
	defer b.recycle()
	header.bind(b)
	return slices.Clone(b.written)
}

type presence bool

const (
	required presence = true
	optional presence = false
)

type field struct{ name, value string }

type binder struct {
	code     transport.Code
	decoding bool
	written  fields
	read     []field
	err      error // the first failure
}

var binders = sync.Pool{New: func() any { return new(binder) }}

func newBinder(code transport.Code, decoding bool) *binder {
	b := binders.Get().(*binder)
	b.code, b.decoding = code, decoding
	return b
}

func (b *binder) recycle() {
	clear(b.read)
	*b = binder{written: b.written[:0], read: b.read[:0]}
	binders.Put(b)
}

func (b *binder) set(name, text string) { b.written = appendField(b.written, name, text) }

// lookup returns a field's text. If the name repeats, the last one counts.
func (b *binder) lookup(name string, p presence) (string, bool) {
	for i := len(b.read) - 1; i >= 0; i-- {
		// Most names in a send are one letter long, so the first tells them apart.
		if f := &b.read[i]; f.name != "" && f.name[0] == name[0] && f.name == name {
			return f.value, true
		}
	}
	if p == required && b.err == nil {
		b.err = transport.Errorf(transport.ReplyInvalidParameter, "the header lacks the field %q", name)
	}
	return "", false
}

func (b *binder) reject(name, text, want string) {
	if b.err == nil {
		b.err = transport.Errorf(transport.ReplyInvalidParameter, "the header field %q is %.40q, which is not %s", name, text, want)
	}
}

func bindText[T ~string](b *binder, name string, v *T, p presence) {
	if b.decoding {
		text, _ := b.lookup(name, p)
		*v = T(text)
	} else if *v != "" || p == required {
		b.set(name, string(*v))
	}
}

// bindInt leaves v alone when an optional field is absent, so the caller can
// preset a default.
func bindInt[T ~int32 | ~int64](b *binder, name string, v *T, p presence) {
	if !b.decoding {
		b.written = appendField(b.written, name, strconv.AppendInt(make([]byte, 0, 20), int64(*v), 10))
		return
	}
	if text, ok := b.lookup(name, p); ok {
		n, err := strconv.ParseInt(text, 10, 64)
		if *v = T(n); err != nil || int64(*v) != n {
			b.reject(name, text, "an integer in range")
		}
	}
}

// bindOmittable is for a number whose absence differs from every value.
func bindOmittable[T ~int32 | ~int64](b *binder, name string, v **T) {
	if _, present := b.lookup(name, optional); present {
		*v = new(T)
	}
	if *v != nil {
		bindInt(b, name, *v, optional)
	}
}

func bindBool(b *binder, name string, v *bool) {
	if !b.decoding {
		b.set(name, strconv.FormatBool(*v))
		return
	}
	if text, ok := b.lookup(name, optional); ok {
		var err error
		if *v, err = strconv.ParseBool(text); err != nil {
			b.reject(name, text, "true or false")
		}
	}
}

// bindConstant sends a field that RocketMQ insists on and nothing here reads.
func bindConstant(b *binder, name, text string) {
	if !b.decoding {
		b.set(name, text)
	}
}
