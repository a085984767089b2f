package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/tminusmq/tminus/transport/remoting"
)

// Node is one "tminus serve" command line, and the process that runs it now.
// Its fields may be changed while it is not running, and count from the next start.
type Node struct {
	Index int    // its place in [Cluster.Nodes]
	Name  string // "n1" for the first
	Host  string
	Port  int // for clients; Raft, gossip and HTTP take the next three

	Binary   string
	DataDir  string
	ConfPath string
	LogPath  string // takes the output of all its processes, one after another
	Join     []string
	Expect   int
	Args     []string // more flags
	Env      []string // more variables, as NAME=value
	Wrapper  []string // a command that execs the node, such as nsenter

	Dialer remoting.Dialer // how [Node.Status] connects

	ports *Ports

	mu      sync.Mutex // guards current; held while calling nothing
	current *process
}

type process struct {
	*os.Process
	ended chan struct{}
	err   error // how it ended; set before ended is closed
}

func (n *Node) String() string { return n.Name }

// Addr returns where clients reach the node.
func (n *Node) Addr() string { return net.JoinHostPort(n.Host, strconv.Itoa(n.Port)) }

// URL returns the address of one of the node's HTTP pages, such as "/readyz".
func (n *Node) URL(path string) string {
	return "http://" + net.JoinHostPort(n.Host, strconv.Itoa(n.Port+3)) + path
}

func (n *Node) commandLine() []string {
	serve := []string{n.Binary, "serve", "--data", n.DataDir, "--listen", n.Addr(), "-c", n.ConfPath}
	if len(n.Join) > 1 || n.Index > 0 {
		serve = append(serve, "--expect", strconv.Itoa(n.Expect), "--join", strings.Join(n.Join, ","))
	}
	return slices.Concat(n.Wrapper, serve, n.Args)
}

// Start starts the node's process, and does not wait for it to be ready.
func (n *Node) Start() error {
	if n.Running() {
		return fmt.Errorf("start %s: it is running already", n)
	}
	log, err := os.OpenFile(n.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	line := n.commandLine()
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	// The race detector otherwise sleeps for a second in each exit. Nodes in
	// network namespaces listen beyond loopback, where only the test can reach them.
	cmd.Env = slices.Concat(os.Environ(), []string{"GORACE=atexit_sleep_ms=0", "TMINUS_INSECURE=true"}, n.Env)
	DieWithParent(cmd)

	p := &process{ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.ended)
		}
	}()
	if err := errors.Join(<-started, log.Close()); err != nil {
		return fmt.Errorf("start %s: %w", n, err)
	}
	p.Process = cmd.Process
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current = p
	return nil
}

func (n *Node) process() *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.current
}

// Running reports whether the node has a process, paused or not.
func (n *Node) Running() bool {
	p := n.process()
	if p == nil {
		return false
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// PID returns the id of the node's latest process. The node must have been started.
func (n *Node) PID() int { return n.process().Pid }

// Signal sends a signal to the node's process.
func (n *Node) Signal(signal os.Signal) error {
	if !n.Running() {
		return fmt.Errorf("signal %s: %w", n, os.ErrProcessDone)
	}
	return n.process().Signal(signal)
}

// Wait waits for the node's process to end. It returns nil if it ended with
// status 0, and otherwise an error that wraps an [*exec.ExitError].
func (n *Node) Wait(ctx context.Context) error {
	p := n.process()
	if p == nil {
		return fmt.Errorf("wait for %s: it was never started", n)
	}
	ctx, cancel := context.WithTimeout(ctx, WaitLimit)
	defer cancel()
	select {
	case <-p.ended:
		if p.err != nil {
			return fmt.Errorf("%s ended: %w", n, p.err)
		}
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s is still running: %w", n, ctx.Err())
	}
}

// Stop sends SIGTERM and waits, as [Node.Wait] does.
func (n *Node) Stop(ctx context.Context) error {
	if err := n.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return n.Wait(ctx)
}

// Kill is kill -9. When it returns, the process is gone.
func (n *Node) Kill() { Kill(n) }

// Kill signals all the nodes before it waits for any, so that none has time
// to act on the death of another.
func Kill(nodes ...*Node) {
	for _, n := range nodes {
		_ = n.Signal(syscall.SIGKILL) // fails only if it has ended already
	}
	for _, n := range nodes {
		if p := n.process(); p != nil {
			<-p.ended
		}
	}
}

// Pause freezes the process, as a long stall of its machine would.
func (n *Node) Pause() error { return n.Signal(syscall.SIGSTOP) }

// Resume undoes [Node.Pause].
func (n *Node) Resume() error { return n.Signal(syscall.SIGCONT) }

// Restart kills the node if it is running, and starts it.
func (n *Node) Restart() error {
	n.Kill()
	return n.Start()
}

// Wipe kills the node if it is running, and removes its data directory.
func (n *Node) Wipe() error {
	n.Kill()
	return os.RemoveAll(n.DataDir)
}

// Log returns all that the node's processes have written.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.LogPath) // a node that never started has written nothing
	return string(text)
}

// LogTail returns the last lines of [Node.Log].
func (n *Node) LogTail(lines int) string {
	all := strings.Split(strings.TrimSpace(n.Log()), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

var crashReport = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE).*(\n.*){0,50}`)

// Crash returns the first panic or data race in the node's log, if any.
func (n *Node) Crash() error {
	if report := crashReport.FindString(n.Log()); report != "" {
		return fmt.Errorf("the log of %s reports:\n%s", n, report)
	}
	return nil
}
