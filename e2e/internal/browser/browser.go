// Package browser drives headless Chromium for tests, as a person would: by
// what the page says, and with real key presses.
//
// It speaks the DevTools protocol over a pair of pipes. The tests use a dozen
// calls, and a library's bindings for all of them take longer to compile than
// the tests take to run.
package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// Programs are the names under which Chromium may be installed.
var Programs = []string{"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"}

// Browser is one Chromium process. Every name under .test leads it to this
// machine, and no other name resolves.
type Browser struct {
	mu      sync.Mutex // held for a whole call; guards the fields below
	to      *os.File
	from    *os.File
	replies *bufio.Reader
	lastID  int
	events  []message
}

// object is the parameters of a call.
type object map[string]any

// message is a call, its reply, or an event.
type message struct {
	ID      int             `json:"id,omitempty"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// Start starts a browser that ends with the test.
func Start(t testing.TB, program string) *Browser {
	t.Helper()
	// Not t.TempDir, which fails the test if a helper process is still writing.
	profile, err := os.MkdirTemp("", "tminus-browser-")
	require.NoError(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile,
		"--disable-gpu", "--disable-dev-shm-usage", "--disable-quic", "--no-first-run", "--hide-scrollbars",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 { // Chromium has no sandbox for root
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	itsIn, to, err := os.Pipe()
	require.NoError(t, err)
	from, itsOut, err := os.Pipe()
	require.NoError(t, err)
	cmd.ExtraFiles = []*os.File{itsIn, itsOut}
	require.NoError(t, errors.Join(cmd.Start(), itsIn.Close(), itsOut.Close()))

	t.Cleanup(func() {
		// It exits when its pipe is closed, and so also if the test is killed.
		stuck := time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() })
		defer stuck.Stop()
		_ = errors.Join(to.Close(), cmd.Wait(), from.Close(), os.RemoveAll(profile)) // none of it is under test
	})
	return &Browser{to: to, from: from, replies: bufio.NewReader(from)}
}

// call makes one call, in a page's session or in none. result may be nil.
func (b *Browser) call(session, method string, params object, result any) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	request := message{ID: b.lastID, Session: session, Method: method}
	var err error
	if params != nil {
		if request.Params, err = json.Marshal(params); err != nil {
			return err
		}
	}
	reply, err := b.exchange(request)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %s: %w", rig.ErrHopeless, method, err)
	case reply.Error != nil:
		return fmt.Errorf("%s: %s", method, reply.Error)
	case result == nil:
		return nil
	}
	return json.Unmarshal(reply.Result, result)
}

// exchange sends a call, and reads up to its reply. Each message ends with a zero byte.
func (b *Browser) exchange(request message) (message, error) {
	encoded, err := json.Marshal(request)
	if err == nil {
		_, err = b.to.Write(append(encoded, 0))
	}
	if err = errors.Join(err, b.from.SetReadDeadline(time.Now().Add(rig.WaitLimit))); err != nil {
		return message{}, err
	}
	for {
		encoded, err := b.replies.ReadBytes(0)
		if err != nil {
			return message{}, err
		}
		var m message
		if err := json.Unmarshal(encoded[:len(encoded)-1], &m); err != nil || m.ID == request.ID {
			return m, err
		}
		b.events = append(b.events, m)
	}
}

// complaints returns a page's uncaught exceptions and breaches of its security policy.
func (b *Browser) complaints(session string) (texts []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, event := range b.events {
		var logged struct {
			Entry struct{ Source, Level string }
		}
		breach := json.Unmarshal(event.Params, &logged) == nil && logged.Entry.Source == "security" && logged.Entry.Level == "error"
		if event.Session == session && (breach || event.Method == "Runtime.exceptionThrown") {
			texts = append(texts, string(event.Params))
		}
	}
	return texts
}
