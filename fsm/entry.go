package fsm

import (
	"bytes"
	"fmt"
	"net/netip"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Command is one change to the state. It is implemented by pointers to the
// command structs of this package.
type Command interface {
	kind() kind
	code(*codec.Codec)
	apply(*batch) Result
}

// Result is the outcome of one command, the same on every replica.
type Result struct {
	// Err is why the command was refused. A refused command changed nothing.
	Err error

	Receipt     Receipt     // of a Send
	AmendResult AmendResult // of an Amend
	Count       int         // of the messages that a command with a Quota dealt with
	Granted     []QueueID   // by a Lock
	Drops       []DropCount // of a Sweep or an Expire
	Rewound     int64       // how many messages a CommitOffset took its group back
}

// kind names a command in the Raft log. Numbers are never reused.
type kind int

const (
	kindBarrier kind = iota
	kindSend
	kindDeliver
	kindFire
	kindPutTopic
	kindCommitOffset
	kindJoin
	kindLeave
	kindLock
	kindUnlock
	kindForm
	kindConfigure
	kindRetire
	kindAmend
	kindEndTransaction
	kindRescheduleCheck
	kindTrim
	kindDeleteTopic
)

// The commands that look after groups and counts.
const (
	kindPutGroup kind = 40 + iota
	kindDeleteGroup
	kindReset
	kindTakeReset
	kindCountTraffic
	kindDropStaleLocks
)

// The commands that look after users.
const (
	kindPutUser kind = 50 + iota
	kindDeleteUser
	kindSetLocked
	kindAdoptUsers
)

// The commands of version 2.
const (
	kindRaiseVersion kind = 70 + iota
	kindHoldReleases
	kindSweep
	kindExpire
	kindCompact
	kindSetMaxAge
	kindResend
	kindDeleteDeadLetters
	kindUnsubscribe
	kindNoteStart
)

var newCommand = map[kind]func() Command{
	kindBarrier:         func() Command { return new(Barrier) },
	kindSend:            func() Command { return new(Send) },
	kindDeliver:         func() Command { return new(Deliver) },
	kindFire:            func() Command { return new(Fire) },
	kindPutTopic:        func() Command { return new(PutTopic) },
	kindCommitOffset:    func() Command { return new(CommitOffset) },
	kindJoin:            func() Command { return new(Join) },
	kindLeave:           func() Command { return new(Leave) },
	kindLock:            func() Command { return new(Lock) },
	kindUnlock:          func() Command { return new(Unlock) },
	kindForm:            func() Command { return new(Form) },
	kindConfigure:       func() Command { return new(Configure) },
	kindRetire:          func() Command { return new(Retire) },
	kindAmend:           func() Command { return new(Amend) },
	kindEndTransaction:  func() Command { return new(EndTransaction) },
	kindRescheduleCheck: func() Command { return new(RescheduleCheck) },
	kindTrim:            func() Command { return new(trimV1) },
	kindDeleteTopic:     func() Command { return new(DeleteTopic) },

	kindPutGroup:       func() Command { return new(PutGroup) },
	kindDeleteGroup:    func() Command { return new(DeleteGroup) },
	kindReset:          func() Command { return new(Reset) },
	kindTakeReset:      func() Command { return new(TakeReset) },
	kindCountTraffic:   func() Command { return new(CountTraffic) },
	kindDropStaleLocks: func() Command { return new(DropStaleLocks) },

	kindSetMode:           func() Command { return new(SetMode) },
	kindPutNeighbour:      func() Command { return new(PutNeighbour) },
	kindMarkTopicsDeleted: func() Command { return new(MarkTopicsDeleted) },
	kindAdopt:             func() Command { return new(Adopt) },

	kindPutUser:    func() Command { return new(PutUser) },
	kindDeleteUser: func() Command { return new(DeleteUser) },
	kindSetLocked:  func() Command { return new(SetLocked) },
	kindAdoptUsers: func() Command { return new(AdoptUsers) },

	kindRaiseVersion:      func() Command { return new(RaiseVersion) },
	kindHoldReleases:      func() Command { return new(HoldReleases) },
	kindSweep:             func() Command { return new(Sweep) },
	kindExpire:            func() Command { return new(Expire) },
	kindCompact:           func() Command { return new(Compact) },
	kindSetMaxAge:         func() Command { return new(SetMaxAge) },
	kindResend:            func() Command { return new(Resend) },
	kindDeleteDeadLetters: func() Command { return new(DeleteDeadLetters) },
	kindUnsubscribe:       func() Command { return new(Unsubscribe) },
	kindNoteStart:         func() Command { return new(NoteStart) },
}

// Barrier changes nothing. Once it has been applied, so has every command that
// was acknowledged before it was proposed.
type Barrier struct{}

func (*Barrier) kind() kind          { return kindBarrier }
func (*Barrier) code(*codec.Codec)   {}
func (*Barrier) apply(*batch) Result { return Result{} }

// EncodedCommand is a command in the form that an [Entry] carries.
type EncodedCommand []byte

// Encode returns a command's binary form.
func Encode(command Command) EncodedCommand { return AppendEncoded(nil, command) }

// AppendEncoded appends a command's binary form to dst.
func AppendEncoded(dst []byte, command Command) []byte {
	return codec.Append(dst, func(c *codec.Codec) { codeCommand(c, &command) })
}

func codeCommand(c *codec.Codec, command *Command) {
	var k kind
	if !c.Decoding() {
		k = (*command).kind()
	}
	codec.Int(c, &k)
	if c.Decoding() {
		create, known := newCommand[k]
		if !known {
			c.Fail()
			return
		}
		*command = create()
	}
	(*command).code(c)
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

// stamp is the head of an encoded entry.
type stamp struct {
	version Version // the first byte
	now     int64   // Unix nanoseconds, as are all times in this package's bytes
	host    netip.AddrPort
}

func (s *stamp) code(c *codec.Codec) {
	codec.Int(c, &s.now)
	codec.Host(c, &s.host)
}

// Encode returns the entry's bytes for the Raft log.
func (e Entry) Encode() []byte {
	head, count := stamp{now: unixNanos(e.Time), host: e.Host}, len(e.Commands)
	parts := make([][]byte, 1, 1+count)
	parts[0] = codec.Append([]byte{byte(max(e.Version, version1))}, func(c *codec.Codec) {
		head.code(c)
		codec.Int(c, &count)
	})
	for _, command := range e.Commands {
		parts = append(parts, command)
	}
	return bytes.Join(parts, nil)
}

func decodeEntry(data []byte) (head stamp, commands []Command, err error) {
	if len(data) == 0 || data[0] == 0 {
		return stamp{}, nil, codec.ErrMalformed
	}
	head.version = Version(data[0])
	if err := checkSupported(head.version); err != nil {
		return stamp{}, nil, err
	}
	err = codec.Decode(data[1:], func(c *codec.Codec) {
		head.code(c)
		codec.List(c, &commands, codeCommand)
	})
	if err != nil { // the Raft log has checked these bytes, so they are no damage
		return stamp{}, nil, fmt.Errorf("%w: %w", err, ErrNewerVersion)
	}
	return head, commands, nil
}

// unixNanos and fromNanos map the zero time to 0 and back.
func unixNanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromNanos(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
