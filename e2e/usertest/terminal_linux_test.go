package usertest

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// terminal is a pseudo-terminal, and all that has been shown on it.
type terminal struct {
	t                *testing.T
	keyboard, device *os.File

	mu     sync.Mutex
	screen strings.Builder
}

func openTerminal(t *testing.T) *terminal {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	term := &terminal{t: t, keyboard: os.NewFile(uintptr(fd), "/dev/ptmx")}
	term.device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, term.device.Close())
		assert.NoError(t, term.keyboard.Close())
	})
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := term.keyboard.Read(buffer)
			if err != nil {
				return
			}
			term.mu.Lock()
			term.screen.Write(buffer[:n])
			term.mu.Unlock()
		}
	}()
	return term
}

func (term *terminal) run(args ...string) *command {
	c := tminus(term.t, args...)
	c.Stdin, c.Stdout, c.Stderr = term.device, term.device, term.device
	return c.start()
}

// shows waits for a text, and forgets what has been shown so far.
func (term *terminal) shows(text string) {
	term.t.Helper()
	eventually(term.t, "the terminal shows "+text, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		found := strings.Contains(term.screen.String(), text)
		if found {
			term.screen.Reset()
		}
		return found
	})
}

// asks runs a command, answers its question and checks its exit code.
func (term *terminal) asks(question, answer string, code int, args ...string) {
	term.t.Helper()
	c := term.run(args...)
	term.shows(question + " [y/N] ")
	_, err := term.keyboard.WriteString(answer + "\n")
	require.NoError(term.t, err)
	c.ends(code)
}

func TestWhatCannotBeUndoneAsksOnATerminal(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	term, group := openTerminal(t), newName()
	sendAll(t, c, topic, numbers(0, 3))
	sendAll(t, c, topic, numbers(0, 2), client.After(time.Hour), client.Keys("k"))
	tminus(t, "group", "create", group).ends(0)
	tminus(t, "group", "reset", "--to", "first", group, topic).ends(0)
	send(t, c, transport.DeadLetterPrefix+group, "x")

	term.asks("has passed, so what is moved is delivered now. Go on?", "", 1, "pending", "move", "--at", "2020-01-01T00:00Z", "--key", "k", topic)
	term.asks("Delete 1 dead letter of "+group+", 1 of them not sent again?", "no", 1, "deadletter", "delete", "--all", group)
	term.asks(" from "+topic+", with 3 unread messages?", "n", 1, "group", "unsubscribe", group, topic)
	term.asks(group+", with 0 pending messages, 3 unread messages and 1 dead letter?", "y", 0, "group", "delete", group)

	const counts = ", with 2 pending messages and 3 unread messages"
	term.asks("Delete the topic "+topic+counts+"?", "n", 1, "topic", "delete", topic)
	term.shows("nothing was changed")
	term.asks("Delete the topic "+topic+counts+"?", "Y", 0, "topic", "delete", topic)
	term.shows("topic " + topic + " is gone" + counts)
	_, err := c.Topic(t.Context(), topic)
	require.ErrorIs(t, err, client.ErrNotFound)

	_, topic = withTopic(t, 1)
	term.run("topic", "delete", "--yes", topic).ends(0)
	_, topic = withTopic(t, 1)
	captured := tminus(t, "topic", "delete", topic) // as in a script that was started by hand
	captured.Stdin, captured.Stderr = term.device, term.device
	assert.Contains(t, captured.ends(0), "is gone, with 0 pending messages")

	term.run("backup", "-").ends(2)
	term.shows("not for a terminal")
	term.run("verify", "-").ends(2)
	term.shows("standard input is a terminal")
}
