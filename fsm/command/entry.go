package command

import (
	"bytes"
	"fmt"
	"net/netip"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
)

// EncodedCommand is a command in the form that an [Entry] carries.
type EncodedCommand []byte

// Encode returns a command's binary form.
func Encode(cmd Command) EncodedCommand { return AppendEncoded(nil, cmd) }

// AppendEncoded appends a command's binary form to dst.
func AppendEncoded(dst []byte, cmd Command) []byte {
	return codec.Append(dst, func(c *codec.Codec) { codeCommand(c, &cmd) })
}

func codeCommand(c *codec.Codec, cmd *Command) {
	var k kind
	if !c.Decoding() {
		k = (*cmd).kind()
	}
	codec.Int(c, &k)
	if c.Decoding() {
		create, known := newCommand[k]
		if !known {
			c.Fail()
			return
		}
		*cmd = create()
	}
	(*cmd).Code(c)
}

// Entry is one Raft log entry: commands, and what the leader stamped on them.
type Entry struct {
	// Version is the one that is active. The zero value stands for the first, which
	// suits an entry that must change nothing, whichever is active.
	Version Version
	// Time is the leader's clock. The zero value leaves the log's time alone.
	Time time.Time
	// Host is the leader's address, which message ids contain.
	Host     netip.AddrPort
	Commands []EncodedCommand
}

// Stamp is the head of an encoded entry.
type Stamp struct {
	Version Version // the first byte
	Now     int64   // Unix nanoseconds, as are all times in this package's bytes
	Host    netip.AddrPort
}

func (s *Stamp) Code(c *codec.Codec) {
	codec.Int(c, &s.Now)
	codec.Host(c, &s.Host)
}

// Encode returns the entry's bytes for the Raft log.
func (e Entry) Encode() []byte {
	head, count := Stamp{Now: nanos.Of(e.Time), Host: e.Host}, len(e.Commands)
	parts := make([][]byte, 1, 1+count)
	parts[0] = codec.Append([]byte{byte(max(e.Version, Version1))}, func(c *codec.Codec) {
		head.Code(c)
		codec.Int(c, &count)
	})
	for _, cmd := range e.Commands {
		parts = append(parts, cmd)
	}
	return bytes.Join(parts, nil)
}

// DecodeEntry undoes [Entry.Encode]. Bodies share the memory of data.
func DecodeEntry(data []byte) (head Stamp, commands []Command, err error) {
	if len(data) == 0 || data[0] == 0 {
		return Stamp{}, nil, codec.ErrMalformed
	}
	head.Version = Version(data[0])
	if err := CheckSupported(head.Version); err != nil {
		return Stamp{}, nil, err
	}
	err = codec.Decode(data[1:], func(c *codec.Codec) {
		head.Code(c)
		codec.List(c, &commands, codeCommand)
	})
	if err != nil { // the Raft log has checked these bytes, so they are no damage
		return Stamp{}, nil, fmt.Errorf("%w: %w", err, ErrNewerVersion)
	}
	return head, commands, nil
}
