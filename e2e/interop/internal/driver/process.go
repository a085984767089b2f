package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a running driver. Its methods are safe for concurrent use.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	ended   chan struct{} // closed once every event has been read

	writing  sync.Mutex // guards commands; never held with mu
	commands *json.Encoder

	mu         sync.Mutex // guards the fields below
	lastID     int64
	waiting    map[int64]chan event
	deliveries map[string][]Delivery // by member
}

// Launch runs a driver until the test ends. The driver gets a home directory of
// its own, because clients keep logs and broadcast offsets there.
func Launch(tb testing.TB, program string, args ...string) *Process {
	tb.Helper()
	home := tb.TempDir()
	p := &Process{
		cmd:        exec.Command(program, args...),
		logPath:    filepath.Join(home, "driver.log"),
		ended:      make(chan struct{}),
		waiting:    map[int64]chan event{},
		deliveries: map[string][]Delivery{},
	}
	logFile, err := os.Create(p.logPath)
	require.NoError(tb, err)
	p.cmd.Stderr = logFile
	p.cmd.Env = append(os.Environ(), "HOME="+home, fmt.Sprintf(`JDK_JAVA_OPTIONS="-Duser.home=%s"`, home))
	stdin, err := p.cmd.StdinPipe()
	require.NoError(tb, err)
	p.commands = json.NewEncoder(stdin)
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, errors.Join(p.cmd.Start(), logFile.Close()))

	go p.readEvents(stdout)
	tb.Cleanup(p.Kill)
	return p
}

// Send returns a receipt for each message, in order.
func (p *Process) Send(ctx context.Context, send Send) ([]Receipt, error) {
	result, err := p.call(ctx, command{Send: &send})
	return result.Receipts, err
}

// Subscribe starts a consumer. It may not have its queues yet on return.
func (p *Process) Subscribe(ctx context.Context, subscription Subscription) error {
	_, err := p.call(ctx, command{Subscribe: &subscription})
	return err
}

// Stop shuts a consumer down as an application would.
func (p *Process) Stop(ctx context.Context, member string) error {
	_, err := p.call(ctx, command{Stop: member})
	return err
}

// Lookup finds stored messages.
func (p *Process) Lookup(ctx context.Context, lookup Lookup) ([]Delivery, error) {
	result, err := p.call(ctx, command{Lookup: &lookup})
	return result.Found, err
}

// Recall cancels a timer. Only Java 5 and the newer gRPC SDKs can.
func (p *Process) Recall(ctx context.Context, recall Recall) error {
	_, err := p.call(ctx, command{Recall: &recall})
	return err
}

// Pull returns the messages of one reply. Only plain Java and Python can.
func (p *Process) Pull(ctx context.Context, pull Pull) ([]Delivery, error) {
	result, err := p.call(ctx, command{Pull: &pull})
	return result.Found, err
}

// Create creates a topic. Only plain Java can.
func (p *Process) Create(ctx context.Context, topic NewTopic) error {
	_, err := p.call(ctx, command{Create: &topic})
	return err
}

// Receive returns what one poll brought, which may be nothing.
func (p *Process) Receive(ctx context.Context, receive Receive) ([]Delivery, error) {
	result, err := p.call(ctx, command{Receive: &receive})
	return result.Found, err
}

// Ack acknowledges what [Process.Receive] returned.
func (p *Process) Ack(ctx context.Context, d Delivery) error {
	_, err := p.call(ctx, command{Ack: &lease{Member: d.Member, ID: d.ID, Retries: d.Retries}})
	return err
}

// ChangeInvisibility hides what [Process.Receive] returned for so long from now.
func (p *Process) ChangeInvisibility(ctx context.Context, d Delivery, invisible time.Duration) error {
	change := lease{Member: d.Member, ID: d.ID, Retries: d.Retries, InvisibleMillis: invisible.Milliseconds()}
	_, err := p.call(ctx, command{Change: &change})
	return err
}

// Deliveries returns what a member has been given so far, in order.
func (p *Process) Deliveries(member string) []Delivery {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.deliveries[member])
}

// Log returns what the client library has complained of so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Kill ends the driver and its consumers as kill -9 does.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.ended
}

// Signal sends a signal to the driver.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

func (p *Process) call(ctx context.Context, c command) (event, error) {
	result := make(chan event, 1)
	p.mu.Lock()
	p.lastID++
	c.ID = p.lastID
	p.waiting[c.ID] = result
	p.mu.Unlock()

	p.writing.Lock()
	err := p.commands.Encode(c)
	p.writing.Unlock()
	if err != nil {
		return event{}, fmt.Errorf("write to the driver: %w; its log:\n%s", err, p.Log())
	}
	select {
	case e := <-result:
		if e.Error != "" {
			return e, errors.New(e.Error)
		}
		return e, nil
	case <-p.ended:
		return event{}, fmt.Errorf("the driver ended; its log:\n%s", p.Log())
	case <-ctx.Done():
		return event{}, ctx.Err()
	}
}

func (p *Process) readEvents(stdout io.Reader) {
	defer close(p.ended)
	events := json.NewDecoder(stdout)
	for {
		var e event
		if events.Decode(&e) != nil {
			break
		}
		p.mu.Lock()
		if d := e.Delivery; d != nil {
			p.deliveries[d.Member] = append(p.deliveries[d.Member], *d)
		} else if result, ok := p.waiting[e.ID]; ok {
			result <- e
			delete(p.waiting, e.ID)
		}
		p.mu.Unlock()
	}
	// A driver that writes anything but events is as good as dead.
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
