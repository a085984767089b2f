package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
)

const (
	devNodes        = 3
	maxDevGroups    = 8
	devPortStep     = 10
	devRestartDelay = 5 * time.Second
	devStopTimeout  = 15 * time.Second
)

// devCluster is three "tminus serve" processes on loopback for each Raft group.
type devCluster struct {
	cmd       *cobra.Command
	dir       string
	confFile  string
	addresses []string
}

func newDevCommand() *cobra.Command {
	var c devCluster
	var port, groups int
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a three-node cluster on this machine",
		Long: `Run three nodes on loopback, each a process of its own, until Ctrl-C.

Their data and logs stay in one folder. A node that you kill is started again
after five seconds, so you can watch a failover.`,
		Example: `  tminus dev
  tminus dev --groups 2
  tminus dev --port 19876 --data /tmp/trial -c broker.conf`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.cmd = cmd
			if groups < 1 || groups > maxDevGroups {
				return usagef("--groups is %d; give 1 to %d", groups, maxDevGroups)
			}
			for i := range groups * devNodes {
				c.addresses = append(c.addresses, fmt.Sprintf("127.0.0.1:%d", port+i*devPortStep))
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			return c.run(ctx)
		},
	}
	cmd.Flags().StringVar(&c.dir, "data", "tminus-dev", "the `DIR` for all data and logs")
	cmd.Flags().IntVar(&port, "port", 9876, "the first node's `PORT`; the others take PORT+10, PORT+20 and so on")
	cmd.Flags().IntVar(&groups, "groups", 1, "run `N` Raft groups of three nodes each, named broker-a, broker-b and so on")
	cmd.Flags().StringVarP(&c.confFile, "config", "c", "", "a broker.conf `FILE` for every node")
	return cmd
}

func (c *devCluster) run(ctx context.Context) error {
	// Otherwise whatever listens there could pass for this cluster being ready.
	for _, address := range c.addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("%w; stop what is running there, or choose another --port", err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	for i := range c.addresses {
		parts.Go(func() error { return c.keepRunning(ctx, i) })
	}
	parts.Go(func() error { return c.welcome(ctx) })
	return parts.Wait()
}

// keepRunning runs one node until ctx ends, or the node fails by itself.
func (c *devCluster) keepRunning(ctx context.Context, i int) error {
	name := fmt.Sprintf("node%d", i+1)
	logPath := filepath.Join(c.dir, name+".log")
	for {
		err := c.runNode(ctx, i, name, logPath)
		if ctx.Err() != nil {
			return nil
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
			return fmt.Errorf("%s has stopped; %s ends with: %s", name, logPath, lastLine(logPath))
		} else if err != nil && !ok {
			return err
		}
		fmt.Fprintf(c.cmd.OutOrStdout(), "%s was stopped; it starts again in %s\n", name, devRestartDelay)
		if !ctxtime.Sleep(ctx, devRestartDelay) {
			return nil
		}
	}
}

func (c *devCluster) runNode(ctx context.Context, i int, name, logPath string) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	address := c.addresses[i]
	node := exec.CommandContext(ctx, self, "serve", "--data", filepath.Join(c.dir, name), "--listen", address,
		"--join", strings.Join(c.addresses, ","), "--config", c.confFile)
	if len(c.addresses) > devNodes {
		node.Args = append(node.Args, "--broker-name", fmt.Sprintf("broker-%c", 'a'+i/devNodes))
	}
	node.Stdout, node.Stderr, node.SysProcAttr = log, log, childAttributes()
	node.Cancel = func() error { return node.Process.Signal(syscall.SIGTERM) }
	node.WaitDelay = devStopTimeout
	if err := node.Start(); err != nil {
		return err
	}
	fmt.Fprintf(c.cmd.OutOrStdout(), "%s  %s  pid %d  log %s\n", name, address, node.Process.Pid, logPath)
	return node.Wait()
}

func lastLine(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	content = bytes.TrimSpace(content)
	return string(content[bytes.LastIndexByte(content, '\n')+1:])
}

// isReady reports whether a node serves, and has heard of every Raft group. A command
// may ask any node, so all must.
func (c *devCluster) isReady(ctx context.Context, address string) bool {
	status, err := statusOf(ctx, address)
	return err == nil && status.Ready && len(status.Nodes) >= devNodes && len(status.Brokers) >= len(c.addresses)/devNodes &&
		!slices.ContainsFunc(status.Nodes, func(n transport.NodeStatus) bool { return !n.Reachable }) &&
		!slices.ContainsFunc(status.Brokers, func(b transport.BrokerStatus) bool { return !b.Up })
}

// welcome waits until the cluster serves, and says what to try.
func (c *devCluster) welcome(ctx context.Context) error {
	for slices.ContainsFunc(c.addresses, func(address string) bool { return !c.isReady(ctx, address) }) {
		if !ctxtime.Sleep(ctx, pollInterval) {
			return nil
		}
	}

	first, err := cluster.ParseAddress(c.addresses[0])
	if err != nil {
		return err
	}
	var export string
	if servers := strings.Join(c.addresses, ","); !strings.HasPrefix(servers, devServers) {
		export = "  export TMINUS_SERVER=" + servers + "\n"
	}
	_, err = fmt.Fprintf(c.cmd.OutOrStdout(), `
The cluster is ready. Name server address for RocketMQ clients:

  %s

The console is at http://%s/

In another terminal, try:

%s  %[4]s send --level 2 orders "hello"
  %[4]s consume orders
  %[4]s status

Ctrl-C stops all nodes.
`, strings.Join(c.addresses, ";"), first.At(cluster.PortHTTP), export, os.Args[0])
	return err
}
