// Package rig runs clusters of real "tminus serve" processes for tests.
//
// It knows the product only as a user does: by its command line, its ports
// and its data directory. A test calls [Start]; a TestMain that shares one
// cluster calls [New], [Cluster.Start] and [Cluster.Close].
//
// Every wait here is for a condition and ends after [WaitLimit] at the latest.
// The go command cannot see that a test depends on the binary that this
// package builds, so run such tests with -count=1.
package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Options describes a cluster. The zero value is three nodes with defaults.
type Options struct {
	Nodes  int
	Conf   string // the text of broker.conf
	Binary string // by default, that of [Binary]

	// Dir takes the data and the logs, and outlives the cluster. By default
	// they go in a temporary directory that Close removes.
	Dir string

	// Customize may change each node's fields before the nodes are introduced
	// to each other.
	Customize func(*Node)
}

// Cluster is a set of nodes that share one --join list, and are one Raft group.
type Cluster struct {
	Nodes      []*Node
	BrokerName string

	options Options
	dir     string
}

// Start returns a cluster that is ready and ends with the test. If the test
// fails, the ends of the nodes' logs are shown.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := Prepare(t, options)
	require.NoError(t, c.Start(t.Context()))
	return c
}

// Prepare is like [Start], but starts no node.
func Prepare(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := New(options)
	require.NoError(t, err)
	return c.EndWith(t)
}

// EndWith closes the cluster when the test ends, as [Start] does, and returns it.
func (c *Cluster) EndWith(t testing.TB) *Cluster {
	t.Cleanup(func() {
		c.Kill()
		if t.Failed() {
			c.WriteLogs(t.Output())
		}
		require.NoError(t, c.Close())
	})
	return c
}

// New lays out a cluster and starts no node. The caller must close it.
func New(options Options) (_ *Cluster, err error) {
	c := &Cluster{BrokerName: "broker-a", options: options, dir: options.Dir}
	if options.Binary == "" {
		if c.options.Binary, err = Binary(); err != nil {
			return nil, err
		}
	}
	if c.dir == "" {
		if c.dir, err = os.MkdirTemp("", "tminus-rig-"); err != nil {
			return nil, err
		}
	}
	for range cmp.Or(options.Nodes, 3) {
		if _, err := c.layOutNode(); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	for _, n := range c.Nodes {
		n.Join, n.Expect = c.Addrs(), len(c.Nodes)
	}
	return c, nil
}

// NewGroup lays out another Raft group in c's gossip pool, and starts no node.
// Its --join lists its own nodes and one of c's. The caller must close it.
func (c *Cluster) NewGroup(brokerName string, options Options) (*Cluster, error) {
	group, err := New(options)
	if err != nil {
		return nil, err
	}
	group.BrokerName = brokerName
	for _, n := range group.Nodes {
		n.Join, n.Args = append(group.Addrs(), c.Nodes[0].Addr()), append(n.Args, "--broker-name", brokerName)
	}
	return group, nil
}

// Add lays out one more node, which joins the others once it is started.
func (c *Cluster) Add() (*Node, error) {
	n, err := c.layOutNode()
	if err != nil {
		return nil, err
	}
	n.Join, n.Expect = c.Nodes[0].Join, c.Nodes[0].Expect
	return n, nil
}

func (c *Cluster) layOutNode() (*Node, error) {
	ports, err := ReservePorts()
	if err != nil {
		return nil, err
	}
	name := "n" + strconv.Itoa(len(c.Nodes)+1)
	home := filepath.Join(c.dir, name)
	n := &Node{
		Index: len(c.Nodes), Name: name, Host: "127.0.0.1", Port: ports.First, Binary: c.options.Binary,
		DataDir: filepath.Join(home, "data"), ConfPath: filepath.Join(home, "broker.conf"),
		LogPath: filepath.Join(home, "log"), ports: ports,
	}
	c.Nodes = append(c.Nodes, n)
	if c.options.Customize != nil {
		c.options.Customize(n)
	}
	if err := os.MkdirAll(home, 0o750); err != nil {
		return nil, err
	}
	// How full this machine's disk is must not decide what a test finds. A later line wins.
	return n, os.WriteFile(n.ConfPath, []byte("diskMaxUsedSpaceRatio=100\n"+c.options.Conf+"\n"), 0o600)
}

// Addrs returns the nodes' client addresses: the name servers, to a client.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Nodes))
	for i, n := range c.Nodes {
		addrs[i] = n.Addr()
	}
	return addrs
}

// NameServers returns [Cluster.Addrs] in the form of NAMESRV_ADDR.
func (c *Cluster) NameServers() string { return strings.Join(c.Addrs(), ";") }

// Start starts the nodes that are not running, and waits until all are ready.
func (c *Cluster) Start(ctx context.Context) error {
	for _, n := range c.Nodes {
		if !n.Running() {
			if err := n.Start(); err != nil {
				return err
			}
		}
	}
	return c.WaitReady(ctx)
}

// Kill is kill -9 of all nodes, as nearly at once as can be.
func (c *Cluster) Kill() { Kill(c.Nodes...) }

// Close kills the nodes and frees their ports and files. It returns an error
// if any of them ever panicked or had a data race.
func (c *Cluster) Close() error {
	c.Kill()
	var errs []error
	for _, n := range c.Nodes {
		errs = append(errs, n.Crash(), n.ports.Close())
	}
	if c.options.Dir == "" {
		errs = append(errs, os.RemoveAll(c.dir))
	}
	return errors.Join(errs...)
}

// WriteLogs writes the end of each node's log to w.
func (c *Cluster) WriteLogs(w io.Writer) {
	for _, n := range c.Nodes {
		_, _ = fmt.Fprintf(w, "--- the log of %s (%s) ends:\n%s\n", n, n.Addr(), n.LogTail(40))
	}
}
