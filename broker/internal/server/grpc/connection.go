package grpc

import (
	"context"
	"encoding/hex"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/metadata"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server"
	"github.com/tminusmq/tminus/transport"
)

// waitingLogins bounds a connection's calls that wait to be authenticated.
const waitingLogins = 32

// connection is one HTTP/2 connection. Python's SDK lets several clients share one.
type connection struct {
	net.Conn
	*Server
	ctx    context.Context // ends when the node stops
	port   *server.Conn
	closed chan struct{}
	close  func()

	arriving, logins *semaphore.Weighted
	loginMu          sync.Mutex // held during a login, so that guesses come one at a time
	users            sync.Map   // by name, the *auth.User who has proved to know a secret here
	admit            func()
	lastSendBytes    atomic.Int64

	mu   sync.Mutex // guards byID, and each client's calls
	byID map[string]*client
}

func newConnection(ctx context.Context, s *Server, port *server.Conn) *connection {
	c := &connection{
		Conn: port.Socket, Server: s, ctx: ctx, port: port, closed: make(chan struct{}), byID: make(map[string]*client),
		arriving: semaphore.NewWeighted(arrivingSends), logins: semaphore.NewWeighted(waitingLogins), admit: sync.OnceFunc(port.Keep),
	}
	c.lastSendBytes.Store(int64(s.MaxBodyBytes))
	c.close = sync.OnceFunc(func() { close(c.closed) })
	return c
}

// Close is how the library says that it is done with the connection.
func (c *connection) Close() error {
	c.close()
	return c.Conn.Close()
}

// signatureOf reads a header such as
//
//	MQv2-HMAC-SHA1 Credential=USER/region/service, SignedHeaders=x-mq-date-time, Signature=HEX
//
// Only the time is signed, in a zone that is not known. So only TLS keeps one who
// sees a call from making any other.
func signatureOf(ctx context.Context) (s transport.Signature) {
	for field := range strings.FieldsFuncSeq(header(ctx, "authorization"), func(r rune) bool { return r == ' ' || r == ',' }) {
		switch name, value, _ := strings.Cut(field, "="); name {
		case "Credential":
			s.User, _, _ = strings.Cut(value, "/")
		case "Signature":
			s.MAC, _ = hex.DecodeString(value) // what is left of a bad one matches no secret
		}
	}
	if s.User != "" {
		s.Text = []byte(header(ctx, "x-mq-date-time"))
	}
	return s
}

func header(ctx context.Context, name string) string {
	if values := metadata.ValueFromIncomingContext(ctx, name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// authenticate keeps a stranger's calls from being read, and slows down guesses.
// Each call's signature is checked again where it is carried out, with the rights.
func (c *connection) authenticate(ctx context.Context, signature transport.Signature) error {
	open, err := c.Guard.AwaitOpen(ctx)
	if err != nil {
		return transport.Errorf(transport.ReplyUnavailable, "%v, so nothing was done", err)
	}
	if !open && !c.knows(signature) {
		err = c.login(signature)
	}
	if err == nil {
		c.admit()
	}
	return err
}

func (c *connection) knows(signature transport.Signature) bool {
	proved, known := c.users.Load(signature.User)
	if !known {
		return false
	}
	user, _ := c.Guard.Verify(signature)
	return user.SameLogin(proved.(*auth.User))
}

// login outlasts a call that is cancelled, or a guesser could skip its wait.
func (c *connection) login(signature transport.Signature) error {
	if !c.logins.TryAcquire(1) {
		return forward.ErrBusy
	}
	defer c.logins.Release(1)
	c.loginMu.Lock()
	defer c.loginMu.Unlock()
	user, err := c.Guard.Authenticate(c.port.Context(), signature)
	switch {
	case err == nil:
		c.users.Store(user.Name, user)
	case errors.Is(err, auth.ErrBehind):
		return forward.ErrNoLeader
	case !transport.IsDenial(err):
		return forward.ErrStopping
	}
	auth.LogDenial(c.Logger, c.port.Address, "login", err)
	return err
}
