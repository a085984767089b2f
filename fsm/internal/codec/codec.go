// Package codec is the compact binary form of commands and index values.
//
// A type describes its fields once, in its Code method, and that description
// both writes and reads it. Integers are varints; strings and lists carry
// their length. This positional form has no field tags, so a type that is stored
// in it never changes. A type that may gain fields is a [Message].
package codec

import (
	"encoding/binary"
	"errors"
	"net/netip"
)

// ErrMalformed says that bytes are not the encoding of the type asked for.
var ErrMalformed = errors.New("malformed encoding")

// Func describes a value's fields to a Codec.
type Func func(*Codec)

// Codec either appends values to a buffer or takes them from one.
type Codec struct {
	buf      []byte
	decoding bool
	failed   bool
}

// Append appends a value's encoding to dst.
func Append(dst []byte, code Func) []byte {
	c := Codec{buf: dst}
	code(&c)
	return c.buf
}

// Encoder encodes one value after another in memory that it keeps.
type Encoder struct{ c Codec }

// Encode returns a value's encoding, which lasts until the next call.
func (e *Encoder) Encode(code Func) []byte {
	e.c.buf = e.c.buf[:0]
	code(&e.c)
	return e.c.buf
}

// Decode fills a value from the whole of src. Byte slices share src's memory.
func Decode(src []byte, code Func) error {
	c := Codec{buf: src, decoding: true}
	code(&c)
	if c.failed || len(c.buf) > 0 {
		return ErrMalformed
	}
	return nil
}

// Decoding reports whether c reads.
func (c *Codec) Decoding() bool { return c.decoding }

// Fail makes the decoding end in [ErrMalformed].
func (c *Codec) Fail() { c.buf, c.failed = nil, true }

type integer interface {
	~int | ~int32 | ~int64 | ~uint32 | ~uint64
}

// Int codes an integer.
func Int[T integer](c *Codec, v *T) {
	if !c.decoding {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	n, size := binary.Varint(c.buf)
	if size <= 0 {
		c.Fail()
		return
	}
	*v, c.buf = T(n), c.buf[size:]
}

// Bool codes a boolean.
func Bool(c *Codec, v *bool) {
	n := 0
	if *v {
		n = 1
	}
	Int(c, &n)
	if c.decoding {
		*v = n != 0
	}
}

// Text codes a string or a byte slice.
func Text[T ~string | ~[]byte](c *Codec, v *T) {
	n := c.length(len(*v))
	if c.decoding {
		*v, c.buf = T(c.buf[:n:n]), c.buf[n:]
	} else {
		c.buf = append(c.buf, *v...)
	}
}

// Host codes an address and port.
func Host(c *Codec, v *netip.AddrPort) {
	if !c.decoding {
		raw, _ := v.AppendBinary(make([]byte, 0, 32)) // it cannot fail
		c.length(len(raw))
		c.buf = append(c.buf, raw...)
		return
	}
	var raw []byte
	if Text(c, &raw); v.UnmarshalBinary(raw) != nil {
		c.Fail()
	}
}

// List codes a slice whose items each take at least one byte.
func List[T any](c *Codec, v *[]T, item func(*Codec, *T)) {
	if n := c.length(len(*v)); c.decoding && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		item(c, &(*v)[i])
	}
}

// length codes a count, which cannot exceed the bytes that are left.
func (c *Codec) length(n int) int {
	Int(c, &n)
	if c.decoding && (n < 0 || n > len(c.buf) || c.failed) {
		c.Fail()
		return 0
	}
	return n
}
