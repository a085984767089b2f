package core

import (
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/transport"
)

// Class says what becomes of a request whose leader is lost before it replies.
type Class int

const (
	// Change requests fail with [ErrOutcomeUnknown].
	Change Class = iota
	// Repeatable requests go to the next leader: doing one twice is doing it once.
	Repeatable
	// Idempotent requests are repeatable ones whose effect a caller relies on. If the repeat
	// fails, the first may still have been done, so they then fail with [ErrOutcomeUnknown].
	Idempotent
	// Poll requests are held until there is something to return. They get an empty reply,
	// unless [Request.Resume] lets them go to the next leader.
	Poll
)

// Spec is what is known of an operation without its types.
//
// It names no version. The commands that an operation proposes do, and the log
// refuses one that the active version lacks.
type Spec struct {
	Name   string // in logs, and between nodes, so it must not change
	Class  Class
	Metric metrics.Kind

	// LeaderWait is how long a request waits for a leader, if the usual time is too short.
	LeaderWait time.Duration
}

// None is the argument or the reply of an operation that has none.
type None struct{}

// Operation is something that a client can ask of the leader, with an argument A and a reply R.
type Operation[A, R any] struct {
	spec   Spec
	rights rights[A]
	do     handler[A, R]
	empty  func(A) R     // of a [Poll]
	resume func(*A) bool // likewise, if it has one
}

// rights returns nil if a request is within a user's rights, and otherwise a denial.
// A nil function lets strangers in too.
type rights[A any] func(*auth.User, A) error

func anyUser[A any](*auth.User, A) error      { return nil }
func monitors[A any](u *auth.User, _ A) error { return u.MayMonitor() }
func admins[A any](u *auth.User, _ A) error   { return u.MayAdminister() }

// handler either returns an error, or sees to it that the call is finished, now or
// later. It must not wait: the session's next request comes after it.
type handler[A, R any] func(c *call, argument A, reply *R) error

var blankRequests = map[string]func() Request{}

func declare[A, R any](spec Spec, rights rights[A], do handler[A, R]) *Operation[A, R] {
	op := &Operation[A, R]{spec: spec, rights: rights, do: do}
	blankRequests[spec.Name] = func() Request { return &Call[A, R]{op: op} }
	return op
}

// whenEmpty gives a [Poll] the reply that makes its client ask again.
func (op *Operation[A, R]) whenEmpty(reply func(A) R) *Operation[A, R] {
	op.empty = reply
	return op
}

// whenLost is for a [Poll] that changes the state. resume readies its argument
// for the next leader, and reports whether it is safe to repeat.
func (op *Operation[A, R]) whenLost(resume func(*A) bool) *Operation[A, R] {
	op.resume = resume
	return op
}

// BlankRequest returns a request for the operation of a name, for a decoder to fill.
func BlankRequest(name string) (Request, error) {
	blank, known := blankRequests[name]
	if !known {
		return nil, transport.Errorf(transport.ReplyNotSupported, "the leader does not know the operation %.40q; upgrade every node", name)
	}
	return blank(), nil
}

// Envelope is what a server knows of a request besides its argument.
type Envelope struct {
	Signature transport.Signature // which the leader checks; zero if there is none
	Bytes     int                 // as it arrived, for the limits on what is under way

	// LeaderWait, unless it is zero, takes the place of the operation's.
	LeaderWait time.Duration
}

// Call is one request for an operation. Reply is set once it has succeeded.
type Call[A, R any] struct {
	envelope Envelope
	op       *Operation[A, R]
	Argument A
	Reply    R
}

// New returns a request for the operation.
func (op *Operation[A, R]) New(envelope Envelope, argument A) *Call[A, R] {
	return &Call[A, R]{envelope: envelope, op: op, Argument: argument}
}

// Request is a [Call] of any operation.
type Request interface {
	Spec() *Spec
	Envelope() *Envelope
	// Fields returns pointers to the argument and the reply, for a codec.
	Fields() (argument, reply any)
	// SetEmptyReply is for a [Poll] that no leader will answer.
	SetEmptyReply()
	// Resume is for a [Poll] whose leader was lost under it. It reports whether the
	// next leader should be asked for what that one may have handed out.
	Resume() bool

	authorize(*auth.Guard) (*auth.User, error)
	run(*call) error
}

// Handler takes the requests of one client. [*Session] is one, and so is package forward's,
// so a server does not know whether its node leads.
type Handler interface {
	// Handle begins a request, and calls done exactly once, perhaps before it returns.
	// Requests take effect in the order of the calls. done must not block.
	Handle(request Request, done func(error))
}

// Link is a [Handler] that reaches one leader, for one term.
type Link interface {
	Handler
	// Done is closed when the link is of no more use.
	Done() <-chan struct{}
	// Close ends the link, and soon every request that is still under way.
	Close()
}

func (c *Call[A, R]) Spec() *Spec                   { return &c.op.spec }
func (c *Call[A, R]) Envelope() *Envelope           { return &c.envelope }
func (c *Call[A, R]) Fields() (argument, reply any) { return &c.Argument, &c.Reply }
func (c *Call[A, R]) SetEmptyReply()                { c.Reply = c.op.empty(c.Argument) }
func (c *Call[A, R]) Resume() bool                  { return c.op.resume != nil && c.op.resume(&c.Argument) }

func (c *Call[A, R]) authorize(guard *auth.Guard) (*auth.User, error) {
	return c.op.rights.check(guard, c.envelope.Signature, c.Argument)
}

func (c *Call[A, R]) run(running *call) error {
	c.Reply = *new(R) // an earlier leader may have begun it
	return c.op.do(running, c.Argument, &c.Reply)
}

// check takes the broker for locked. The user is nil if strangers are let in.
func (may rights[A]) check(guard *auth.Guard, signature transport.Signature, argument A) (*auth.User, error) {
	if may == nil {
		return nil, nil
	}
	user, err := guard.Verify(signature)
	if err != nil {
		return nil, err
	}
	return user, may(user, argument)
}
