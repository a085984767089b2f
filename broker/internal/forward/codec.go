package forward

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// A stream borrows Remoting's frames, which number calls and carry errors. Their bodies
// are the core's types in CBOR. That goes by the names of fields, so nodes of two
// releases understand each other as long as fields are only added.
const (
	codeHello transport.Code = 1 + iota
	codeCall                 // the remark names the operation
	codeNotice
	codeSubscriptions
	codeQuestion
)

// Both fail only for bad options. Users' text need not be UTF-8, and a frame's size bounds its lists.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
)

func encode(values ...any) []byte { return encodeInto(nil, values...) }

func encodeInto(buffer []byte, values ...any) []byte {
	encoded := bytes.NewBuffer(buffer)
	for _, value := range values {
		if err := encoding.MarshalToBuffer(value, encoded); err != nil {
			panic(err) // only a type that CBOR cannot express, never a value, gets here
		}
	}
	return encoded.Bytes()
}

// fieldNameBytes is room enough for the names in a send, so that its body is copied once.
const fieldNameBytes = 256

// callHead comes before a call's argument.
type callHead struct {
	Signature *transport.Signature `cbor:",omitempty"`
	// SignsMessage says that the signature's body is that of the message, which need not cross twice.
	SignsMessage bool `cbor:",omitempty"`
}

func encodeCall(request core.Request) *remoting.Frame {
	var head callHead
	argument, _ := request.Fields()
	if signature := request.Envelope().Signature; signature.User != "" {
		head.Signature = &signature
		if send, isSend := argument.(*core.SendRequest); isSend && bytes.Equal(signature.Body, send.Body) {
			signature.Body, head.SignsMessage = nil, true
		}
	}
	frame := remoting.NewRequest(codeCall, nil, encodeInto(make([]byte, 0, sizeOf(request)+fieldNameBytes), head, argument))
	frame.Remark = request.Spec().Name
	return frame
}

func decodeCall(frame *remoting.Frame) (core.Request, error) {
	request, err := core.BlankRequest(frame.Remark)
	if err != nil {
		return nil, err
	}
	var head callHead
	rest, err := decoding.UnmarshalFirst(frame.Body, &head)
	argument, _ := request.Fields()
	if err == nil {
		err = decoding.Unmarshal(rest, argument)
	}
	if head.Signature != nil {
		if send, isSend := argument.(*core.SendRequest); isSend && head.SignsMessage {
			head.Signature.Body = send.Body
		}
		request.Envelope().Signature = *head.Signature
	}
	return request, err
}

// ask makes a call that is no operation of the core's.
func ask(ctx context.Context, conn *remoting.Conn, code transport.Code, argument, result any) error {
	reply, err := conn.Call(ctx, remoting.NewRequest(code, nil, encode(argument)))
	if err != nil {
		return err
	}
	return decodeReply(reply, result)
}

func answer(conn *remoting.Conn, request *remoting.Frame, result any, err error) {
	if err == nil {
		err = conn.Send(request.Reply(transport.ReplySuccess, nil, encode(result)))
	}
	if err != nil && !errors.Is(err, transport.ErrClosed) { // it failed, or its reply is too large
		_ = conn.Send(request.ErrorReply(err)) // the other node deals with a lost stream
	}
}

func decodeReply(reply *remoting.Frame, result any) error {
	if err := reply.Err(); err != nil {
		return err
	}
	return decoding.Unmarshal(reply.Body, result)
}
