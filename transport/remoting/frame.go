package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/transport"
)

const (
	// MaxFrameBytes limits a frame, its length prefix included. Java clients
	// drop the connection above it, and so does [ReadFrame].
	MaxFrameBytes = 16 << 20

	// maxHeaderBytes leaves room for the largest properties, fully escaped.
	maxHeaderBytes = 1 << 20

	prefixBytes = 8

	// ProtocolVersion is RocketMQ 5.3.3. Java refuses SQL92 filters to old brokers.
	// [Frame.IsFromTminus] knows released clients by it.
	ProtocolVersion = 479

	flagReply  = 1
	flagOneWay = 2
)

// Form is how a frame's header is serialised.
type Form uint8

// The header forms. Stock clients send JSON by default. All but the C++ client read both.
const (
	FormJSON   Form = 0
	FormBinary Form = 1
)

// Frame is one request or reply.
type Frame struct {
	Form   Form
	Code   transport.Code
	Opaque int32 // names a request on its connection; the reply repeats it
	Remark string
	Body   []byte

	flags    int32
	language byte
	version  int32
	fields   fields
	size     int
	shed     bool
}

// NewRequest returns a request in the binary form. The header may be nil.
func NewRequest(code transport.Code, header Header, body []byte) *Frame {
	return &Frame{
		Form: FormBinary, Code: code, Body: body,
		language: ownLanguage, version: ProtocolVersion, fields: encodeHeader(code, header),
	}
}

// Reply returns a reply to f, in f's form. The header may be nil.
func (f *Frame) Reply(code transport.Code, header Header, body []byte) *Frame {
	return &Frame{
		Form: f.Form, Code: code, Opaque: f.Opaque, Body: body,
		flags: flagReply, language: ownLanguage, version: ProtocolVersion, fields: encodeHeader(code, header),
	}
}

// ErrorReply returns the reply to f that reports err: with the code of the
// [*transport.ReplyError] that it wraps, or else [transport.ReplySystemError].
func (f *Frame) ErrorReply(err error) *Frame {
	reply := f.Reply(transport.ReplySystemError, nil, nil)
	reply.Remark = err.Error()
	if coded, ok := errors.AsType[*transport.ReplyError](err); ok {
		reply.Code, reply.Remark = coded.Code, coded.Remark
	}
	return reply
}

// Err returns nil for a successful reply, and a [*transport.ReplyError] for any other.
func (f *Frame) Err() error {
	if f.Code == transport.ReplySuccess {
		return nil
	}
	return &transport.ReplyError{Code: f.Code, Remark: f.Remark}
}

// IsReply reports whether f answers a request.
func (f *Frame) IsReply() bool { return f.flags&flagReply != 0 }

// IsOneWay reports whether f is a request that wants no reply.
func (f *Frame) IsOneWay() bool { return f.flags&flagOneWay != 0 }

// Size returns how many bytes f took on the wire, or 0 if it was not read.
func (f *Frame) Size() int { return f.size }

// IsShed reports whether f's body was dropped unread; see [Intake].
func (f *Frame) IsShed() bool { return f.shed }

// Encode returns f as it goes on the wire.
func (f *Frame) Encode() ([]byte, error) {
	head, err := f.encodeHead()
	if err != nil {
		return nil, err
	}
	return append(head, f.Body...), nil
}

// encodeHead returns all that comes before the body, which need not be copied.
func (f *Frame) encodeHead() ([]byte, error) {
	head := make([]byte, prefixBytes, 128+len(f.Remark)+len(f.fields)+len(f.fields)/8) // JSON escapes a few bytes
	if f.Form == FormBinary {
		head = f.appendBinaryHeader(head)
	} else {
		head = f.appendJSONHeader(head)
	}
	headerBytes, total := len(head)-prefixBytes, len(head)+len(f.Body)
	if headerBytes > maxHeaderBytes || total > MaxFrameBytes {
		return nil, fmt.Errorf("frame of %d bytes with a header of %d is too large: the limits are %d and %d",
			total, headerBytes, MaxFrameBytes, maxHeaderBytes)
	}
	binary.BigEndian.PutUint32(head, uint32(total-4))
	binary.BigEndian.PutUint32(head[4:], uint32(f.Form)<<24|uint32(headerBytes))
	return head, nil
}
