package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Command is one change to the state. It is implemented by pointers to the
// command structs of this package.
type Command interface {
	kind() kind
	// Code describes the fields, for both encoding and decoding.
	Code(*codec.Codec)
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
	Grant       Grant       // of a Lease
	Acked       []bool      // by an Ack
	Skipped     int64       // occurrences, by a FireSchedules

	Imported transport.ImportResult // by an Import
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

// The commands that concern the cluster's other Raft groups.
const (
	kindSetMode kind = 60 + iota
	kindPutNeighbour
	kindMarkTopicsDeleted
	kindAdopt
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

// The commands that look after leases, also of version 2.
const (
	kindStartReceiving kind = 90 + iota
	kindStopReceiving
	kindLease
	kindAdmitRetries
	kindAck
	kindChangeInvisibility
	kindGiveUp
	kindShortenLeases
	kindExpireLastAttempts
	kindPutPolicy
	kindSetConsumeMode
)

// The commands that look after recurring schedules, also of version 2.
const (
	kindPutSchedule kind = 110 + iota
	kindPauseSchedule
	kindDeleteSchedule
	kindFireSchedules
	kindUnblockSchedules
)

// The commands that pace releases and change messages in bulk, also of version 2.
const (
	kindPauseReleases kind = 120 + iota
	kindLimitReleases
	kindStartBulkChange
	kindStepBulkChange
)

// The commands that look after webhooks, also of version 2.
const kindPutWebhook kind = 130

// The command that copies from another broker, also of version 2.
const kindImport kind = 140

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
	kindTrim:            func() Command { return new(TrimV1) },
	kindDeleteTopic:     func() Command { return new(DeleteTopic) },

	kindPauseReleases:   func() Command { return new(PauseReleases) },
	kindLimitReleases:   func() Command { return new(LimitReleases) },
	kindStartBulkChange: func() Command { return new(StartBulkChange) },
	kindStepBulkChange:  func() Command { return new(StepBulkChange) },

	kindPutGroup:       func() Command { return new(PutGroup) },
	kindDeleteGroup:    func() Command { return new(DeleteGroup) },
	kindReset:          func() Command { return new(Reset) },
	kindTakeReset:      func() Command { return new(TakeReset) },
	kindCountTraffic:   func() Command { return new(CountTraffic) },
	kindDropStaleLocks: func() Command { return new(DropStaleLocks) },

	kindPutWebhook: func() Command { return new(PutWebhook) },

	kindImport: func() Command { return new(Import) },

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

	kindStartReceiving:     func() Command { return new(StartReceiving) },
	kindStopReceiving:      func() Command { return new(StopReceiving) },
	kindLease:              func() Command { return new(Lease) },
	kindAdmitRetries:       func() Command { return new(AdmitRetries) },
	kindAck:                func() Command { return new(Ack) },
	kindChangeInvisibility: func() Command { return new(ChangeInvisibility) },
	kindGiveUp:             func() Command { return new(GiveUp) },
	kindShortenLeases:      func() Command { return new(ShortenLeases) },
	kindExpireLastAttempts: func() Command { return new(ExpireLastAttempts) },
	kindPutPolicy:          func() Command { return new(PutPolicy) },
	kindSetConsumeMode:     func() Command { return new(SetConsumeMode) },

	kindPutSchedule:      func() Command { return new(PutSchedule) },
	kindPauseSchedule:    func() Command { return new(PauseSchedule) },
	kindDeleteSchedule:   func() Command { return new(DeleteSchedule) },
	kindFireSchedules:    func() Command { return new(FireSchedules) },
	kindUnblockSchedules: func() Command { return new(UnblockSchedules) },
}

// Barrier changes nothing. Once it has been applied, so has every command that
// was acknowledged before it was proposed.
type Barrier struct{}

func (*Barrier) kind() kind        { return kindBarrier }
func (*Barrier) Code(*codec.Codec) {}
