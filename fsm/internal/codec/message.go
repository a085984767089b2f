package codec

import (
	"google.golang.org/protobuf/encoding/protowire"
)

// Fields is a [Message] while it is written or read.
type Fields struct {
	encoded  []byte
	decoding bool
	failed   bool

	// The field that is being read.
	number protowire.Number
	kind   protowire.Type
	varint uint64
	bytes  []byte
}

// Message codes a value as a protobuf message, after its length. A field that is
// absent keeps its zero value, and one that describe does not name is skipped.
// Field numbers are never reused.
func Message(c *Codec, describe func(*Fields)) {
	if !c.decoding {
		encoded := encodeFields(describe)
		Text(c, &encoded)
		return
	}
	var encoded []byte
	Text(c, &encoded)
	if !decodeFields(encoded, describe) {
		c.Fail()
	}
}

func encodeFields(describe func(*Fields)) []byte {
	var f Fields
	describe(&f)
	return f.encoded
}

// decodeFields offers describe one field after another, and reports whether all were sound.
func decodeFields(encoded []byte, describe func(*Fields)) bool {
	for len(encoded) > 0 {
		number, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return false
		}
		_, _, tagSize := protowire.ConsumeTag(encoded)
		f := Fields{decoding: true, number: number, kind: kind}
		switch kind {
		case protowire.VarintType:
			f.varint, _ = protowire.ConsumeVarint(encoded[tagSize:])
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(encoded[tagSize:])
		}
		describe(&f)
		if f.failed {
			return false
		}
		encoded = encoded[size:]
	}
	return true
}

// offers reports whether the field that is being read has a number.
func (f *Fields) offers(number protowire.Number, kind protowire.Type) bool {
	if !f.decoding || f.number != number {
		return false
	}
	f.failed = f.kind != kind
	return !f.failed
}

func (f *Fields) appendBytes(number protowire.Number, value []byte) {
	f.encoded = protowire.AppendBytes(protowire.AppendTag(f.encoded, number, protowire.BytesType), value)
}

// IntField codes an integer, as an int64.
func IntField[T integer](f *Fields, number protowire.Number, v *T) {
	if f.offers(number, protowire.VarintType) {
		*v = T(f.varint)
	} else if !f.decoding && *v != 0 {
		f.encoded = protowire.AppendVarint(protowire.AppendTag(f.encoded, number, protowire.VarintType), uint64(*v))
	}
}

// BoolField codes a boolean.
func BoolField(f *Fields, number protowire.Number, v *bool) {
	n := protowire.EncodeBool(*v)
	IntField(f, number, &n)
	if f.decoding {
		*v = n != 0
	}
}

// TextField codes a string.
func TextField[T ~string](f *Fields, number protowire.Number, v *T) {
	if f.offers(number, protowire.BytesType) {
		*v = T(f.bytes)
	} else if !f.decoding && *v != "" {
		f.appendBytes(number, []byte(*v))
	}
}

// TextsField codes a repeated string.
func TextsField(f *Fields, number protowire.Number, v *[]string) {
	if f.offers(number, protowire.BytesType) {
		*v = append(*v, string(f.bytes))
	} else if !f.decoding {
		for _, text := range *v {
			f.appendBytes(number, []byte(text))
		}
	}
}

// PositionalField codes a value that has the positional form, as bytes.
func PositionalField(f *Fields, number protowire.Number, code Func) {
	if f.offers(number, protowire.BytesType) {
		f.failed = Decode(f.bytes, code) != nil
	} else if !f.decoding {
		f.appendBytes(number, Append(nil, code))
	}
}

// IntsField codes a repeated int64, packed.
func IntsField[S ~[]T, T ~int64](f *Fields, number protowire.Number, v *S) {
	if f.offers(number, protowire.BytesType) {
		for packed := f.bytes; len(packed) > 0; {
			n, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				f.failed = true
				return
			}
			*v, packed = append(*v, T(n)), packed[size:]
		}
	} else if !f.decoding && len(*v) > 0 {
		var packed []byte
		for _, n := range *v {
			packed = protowire.AppendVarint(packed, uint64(n))
		}
		f.appendBytes(number, packed)
	}
}

// MessageField codes a nested message.
func MessageField[T any](f *Fields, number protowire.Number, v *T, describe func(*Fields, *T)) {
	fields := func(nested *Fields) { describe(nested, v) }
	if f.offers(number, protowire.BytesType) {
		f.failed = !decodeFields(f.bytes, fields)
	} else if !f.decoding {
		f.appendBytes(number, encodeFields(fields))
	}
}

// MessagesField codes a repeated message.
func MessagesField[T any](f *Fields, number protowire.Number, v *[]T, describe func(*Fields, *T)) {
	if f.offers(number, protowire.BytesType) {
		var item T
		MessageField(f, number, &item, describe)
		*v = append(*v, item)
	} else if !f.decoding {
		for i := range *v {
			MessageField(f, number, &(*v)[i], describe)
		}
	}
}
