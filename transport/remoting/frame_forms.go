package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/internal/wire"
)

// languages are what frames say of their sender, at their numbers in the binary form.
var languages = []string{"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP", "GO", "PHP", "OMS", "RUST", "NODE_JS"}

const (
	otherLanguage = 7
	ownLanguage   = 9 // old Java clients know it
)

// The languages whose clients need something of their own from a broker.
const (
	LanguageJava = "JAVA"
	LanguageGo   = "GO"
	LanguageCPP  = "CPP" // also the Python and Node packages that wrap it
)

// Language names the language of the program that first sent f.
func (f *Frame) Language() string { return languages[f.language] }

// Version is the number that RocketMQ gives to the release that first sent f.
func (f *Frame) Version() int32 { return f.version }

// IsFromTminus reports whether one of this project's programs first sent f. The
// stock Go client has the same language, and the version 317.
func (f *Frame) IsFromTminus() bool { return f.language == ownLanguage && f.version == ProtocolVersion }

// The JSON form is read and written token by token. Stock clients use it for
// every send, where encoding/json would cost more than storing the message.

func (f *Frame) appendJSONHeader(dst []byte) []byte {
	w := jx.Writer{Buf: dst}
	w.RawStr(`{"code":`)
	w.Int32(int32(f.Code))
	w.RawStr(`,"language":`)
	w.Str(f.Language())
	w.RawStr(`,"version":`)
	w.Int32(f.version)
	w.RawStr(`,"opaque":`)
	w.Int32(f.Opaque)
	w.RawStr(`,"flag":`)
	w.Int32(f.flags)
	if f.Remark != "" {
		w.RawStr(`,"remark":`)
		w.Str(strings.ToValidUTF8(f.Remark, "\uFFFD"))
	}
	if len(f.fields) > 0 {
		w.RawStr(`,"extFields":{`)
		for rest := f.fields; len(rest) > 0; {
			var name, value []byte
			name, value, rest = cutField(rest)
			w.ByteStr(name)
			w.Buf = append(w.Buf, ':')
			w.ByteStr(value)
			w.Comma()
		}
		w.Buf[len(w.Buf)-1] = '}'
	}
	w.ObjEnd()
	return w.Buf
}

func (f *Frame) decodeJSONHeader(src []byte) error {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(src)
	f.language, f.fields = otherLanguage, make(fields, 0, len(src))
	hasCode := false
	err := d.ObjBytes(func(d *jx.Decoder, member []byte) error {
		if d.Next() == jx.Null {
			return d.Null()
		}
		hasCode = hasCode || string(member) == "code"
		return f.decodeJSONMember(d, member)
	})
	switch {
	case err != nil:
		return wire.Malformed("JSON header", "%v", err)
	case !hasCode:
		return wire.Malformed("JSON header", "it has no code")
	case d.Skip() != io.EOF: //nolint:errorlint // a wrapped one is the end of something else
		return wire.Malformed("JSON header", "something follows it")
	}
	return nil
}

func (f *Frame) decodeJSONMember(d *jx.Decoder, member []byte) (err error) {
	switch string(member) {
	case "code":
		var code int32
		code, err = d.Int32()
		f.Code = transport.Code(code)
	case "opaque":
		f.Opaque, err = d.Int32()
	case "flag":
		f.flags, err = d.Int32()
	case "version":
		f.version, err = d.Int32()
	case "remark":
		f.Remark, err = d.Str()
	case "language":
		err = f.decodeJSONLanguage(d)
	case "extFields":
		err = d.ObjBytes(f.decodeJSONField)
	default:
		err = d.Skip()
	}
	return err
}

func (f *Frame) decodeJSONLanguage(d *jx.Decoder) error {
	if d.Next() != jx.String { // some clients send its number
		return d.Skip()
	}
	name, err := d.StrBytes()
	if known := slices.Index(languages, string(name)); known >= 0 {
		f.language = byte(known)
	}
	return err
}

func (f *Frame) decodeJSONField(d *jx.Decoder, name []byte) (err error) {
	if len(name) > math.MaxInt16 { // the binary form could not carry it on
		return fmt.Errorf("a field's name has %d bytes", len(name))
	}
	switch d.Next() {
	case jx.String: // it is unescaped in place, and its length filled in afterwards
		f.fields = appendField(f.fields, name, "")
		start := len(f.fields)
		f.fields, err = d.StrAppend(f.fields)
		binary.BigEndian.PutUint32(f.fields[start-4:], uint32(len(f.fields)-start))
		return err
	case jx.Number, jx.Bool: // Java reads these as their text
		value, err := d.Raw()
		f.fields = appendField(f.fields, name, value)
		return err
	case jx.Null:
		return d.Null()
	default:
		return errors.New("a field's value is not text")
	}
}

func (f *Frame) appendBinaryHeader(dst []byte) []byte {
	be := binary.BigEndian
	dst = be.AppendUint16(dst, uint16(f.Code))
	dst = append(dst, f.language)
	dst = be.AppendUint16(dst, uint16(f.version))
	dst = be.AppendUint32(dst, uint32(f.Opaque))
	dst = be.AppendUint32(dst, uint32(f.flags))
	dst = append(be.AppendUint32(dst, uint32(len(f.Remark))), f.Remark...)
	return append(be.AppendUint32(dst, uint32(len(f.fields))), f.fields...)
}

func (f *Frame) decodeBinaryHeader(src []byte) error {
	c := wire.Cursor{Rest: src}
	f.Code = widened(transport.Code(c.Int16()))
	if f.language = c.Uint8(); int(f.language) >= len(languages) {
		f.language = otherLanguage
	}
	f.version = int32(c.Int16())
	f.Opaque = c.Int32()
	f.flags = c.Int32()
	f.Remark = string(c.Take(int(c.Int32())))
	if f.fields = c.Take(int(c.Int32())); c.Short || !f.fields.wellFormed() {
		return wire.Malformed("binary header", "a length runs past its %d bytes", len(src))
	}
	return nil
}
