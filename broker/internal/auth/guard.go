// Package auth decides who is calling, and whether they may.
//
// A broker is open until it has a user or an admin's secret, and then locked: each
// request must be signed, and be within the rights that its operation declares.
// Only an admin's request to unlock it makes it open again.
//
// A request is checked where it is carried out. So the leader checks all that
// followers forward, by its own state, and a change of rights holds from the moment
// that it is acknowledged.
package auth

import (
	"context"
	"net/netip"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// AdminName is the user whose secret a node can be started with.
const AdminName = "admin"

var (
	// ErrUnsigned refuses a request that names no user.
	ErrUnsigned = transport.Denyf("this broker has users, and the request is not signed; " +
		"give a user and a secret (RocketMQ's access key and secret key)")
	// errStranger does not say which was wrong, or it would tell who exists.
	errStranger = transport.Denyf("the user or the secret is wrong")
)

// awaitTimeout is how long a caller waits for a node that has just started to ask the others.
const awaitTimeout = 2 * time.Second

// Peers tells a replica that is open whether the rest of its cluster is.
type Peers interface {
	// MayBeLocked is true for as long as that is not known, too.
	MayBeLocked(own command.Access) bool
	// Await waits until it is known.
	Await(context.Context) error
}

// Config describes a [Guard].
type Config struct {
	State *fsm.State
	Peers Peers
	// CatchUp waits until State has all that the leader has.
	CatchUp func(context.Context) error

	// AdminSecret, unless it is empty, is that of [AdminName], and implies AlwaysLocked.
	AdminSecret transport.Secret
	// AlwaysLocked has every caller checked, whatever the state holds.
	AlwaysLocked bool
}

// Guard checks callers against one replica's users. It is safe for concurrent use.
type Guard struct {
	config   Config
	admin    *User // the node's own, or nil
	users    atomic.Pointer[table]
	throttle throttle
	catchUps catchUps
}

// table is the users at one moment. It never changes.
type table struct {
	access command.Access
	byName map[string]*User
	stale  <-chan struct{}
}

// NewGuard returns a guard.
func NewGuard(config Config) *Guard {
	g := &Guard{config: config, throttle: newThrottle()}
	if config.AdminSecret != "" {
		g.admin = &User{Name: AdminName, Secret: config.AdminSecret, Rights: transport.Rights{Admin: true}}
	}
	return g
}

// HasOwnAdmin reports whether the node was started with an admin's secret.
func (g *Guard) HasOwnAdmin() bool { return g.admin != nil }

// AlwaysLocked reports whether the node's own configuration keeps strangers out.
func (g *Guard) AlwaysLocked() bool { return g.config.AlwaysLocked || g.HasOwnAdmin() }

// current takes no lock and allocates nothing, unless the users have changed.
func (g *Guard) current() (*table, error) {
	if t := g.users.Load(); t != nil {
		select {
		case <-t.stale:
		default:
			return t, nil
		}
	}
	state := g.config.State
	t := &table{byName: make(map[string]*User), stale: state.WatchUsers()}
	users, err := state.View().Users()
	if err != nil {
		return nil, err
	}
	if t.access, err = state.View().Access(); err != nil {
		return nil, err
	}
	for i := range users {
		t.byName[users[i].Name] = (*User)(&users[i])
	}
	if g.admin != nil {
		t.byName[AdminName] = g.admin
	}
	g.users.Store(t)
	return t, nil
}

// unlocked returns the replica's access, and whether nothing on this node locks it.
func (g *Guard) unlocked() (command.Access, bool) {
	t, err := g.current()
	if err != nil {
		return command.Access{}, false
	}
	return t.access, !t.access.Locked && !g.AlwaysLocked()
}

// Open reports whether anyone may do anything. While that is not known, nobody may.
func (g *Guard) Open() bool {
	own, unlocked := g.unlocked()
	return unlocked && !g.config.Peers.MayBeLocked(own)
}

// AwaitOpen is [Guard.Open], but waits a moment for the answer to be known.
func (g *Guard) AwaitOpen(ctx context.Context) (open bool, err error) {
	own, unlocked := g.unlocked()
	if !unlocked || !g.config.Peers.MayBeLocked(own) {
		return unlocked, nil
	}
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	err = g.config.Peers.Await(ctx)
	return g.Open(), err
}

// User returns a user, or nil. It returns the same pointer until any user changes.
func (g *Guard) User(name string) *User {
	t, err := g.current()
	if err != nil {
		return nil // a state that has closed knows nobody
	}
	return t.byName[name]
}

// Verify returns the user who made a signature. It takes the broker for locked.
// It is not throttled, so the caller's node must have authenticated the connection.
func (g *Guard) Verify(signature transport.Signature) (*User, error) {
	if _, err := g.current(); err != nil {
		return nil, err
	}
	if signature.User == "" {
		return nil, ErrUnsigned
	}
	user := g.User(signature.User)
	if !signature.MadeWith(user.secret()) || user == nil {
		return nil, errStranger
	}
	return user, nil
}

// LogDenial notes an error, if it is a denial. A name that is no user's stays
// out of the log, since it may be a secret in the wrong place.
func LogDenial(logger *zap.Logger, from netip.AddrPort, operation string, err error) {
	if transport.IsDenial(err) {
		logger.Warn("denied a request", zap.Stringer("from", from), zap.String("operation", operation), zap.Error(err))
	}
}

// IsStranger reports whether err, from any node, says that the caller is not known.
// Any other denial is for want of a right.
func IsStranger(err error) bool {
	return transport.IsDenial(err) && (err.Error() == ErrUnsigned.Error() || err.Error() == errStranger.Error())
}
