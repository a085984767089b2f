package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

// devServers is where "tminus dev" listens.
const devServers = "127.0.0.1:9876,127.0.0.1:9886,127.0.0.1:9896"

// callTimeout is how long a command waits for a cluster that is starting or
// electing a leader, before it reports one that is not there.
const callTimeout = 10 * time.Second

// serverFlag is the --server flag of a command that talks to a cluster.
type serverFlag struct {
	list string
}

// addServerFlag gives cmd, and the commands under it, the --server flag, and those
// of [addAccessFlags].
func addServerFlag(cmd *cobra.Command) *serverFlag {
	f := new(serverFlag)
	cmd.PersistentFlags().StringVarP(&f.list, "server", "s", cmp.Or(os.Getenv("TMINUS_SERVER"), devServers),
		"nodes of the cluster, as `HOST:PORT,...`; $TMINUS_SERVER sets the default")
	addAccessFlags(cmd)
	return f
}

// addresses splits the list, also at semicolons, which RocketMQ's users write.
func (f *serverFlag) addresses() []string {
	return strings.FieldsFunc(f.list, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
}

// connect returns a client that logs to standard error. The caller closes it.
func (f *serverFlag) connect(cmd *cobra.Command) (*client.Client, error) {
	if err := attachDialer(cmd); err != nil { // completion connects without running the command
		return nil, err
	}
	dialer := dialerFrom(cmd.Context())
	c, err := client.New(f.addresses(), client.WithLogger(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))),
		client.WithCredentials(dialer.Credentials.User, string(dialer.Credentials.Secret)), client.WithTLS(dialer.TLS))
	if err != nil {
		return nil, usagef("--server: %w", err)
	}
	return c, nil
}

// call runs work with a client, for at most callTimeout.
func (f *serverFlag) call(cmd *cobra.Command, work func(context.Context, *client.Client) error) error {
	return f.callWithin(cmd, callTimeout, work)
}

func (f *serverFlag) callWithin(cmd *cobra.Command, limit time.Duration, work func(context.Context, *client.Client) error) error {
	c, err := f.connect(cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), limit)
	defer cancel()
	return work(ctx, c)
}

// clusterWork is the body of a command that needs a client for a moment.
type clusterWork func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error

// run returns a command's RunE, which does work through [serverFlag.call].
func (f *serverFlag) run(work clusterWork) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return f.call(cmd, func(ctx context.Context, c *client.Client) error {
			return allowingPartial(ctx, func(ctx context.Context) error { return work(ctx, c, cmd, args) })
		})
	}
}

// allowingPartial lets work report on the Raft groups that are up. If that was not
// all, the command fails after its output, so that no script takes it for all.
func allowingPartial(ctx context.Context, work func(context.Context) error) error {
	var missing atomic.Pointer[string]
	err := work(client.AllowPartial(ctx, func(broker string) { missing.Store(&broker) }))
	if broker := missing.Load(); broker != nil && (err == nil || errors.Is(err, client.ErrNotFound)) {
		return errIncomplete(*broker)
	}
	return err
}

func errIncomplete(broker string) error {
	return fmt.Errorf("the answer is incomplete, because the broker %q is down", broker)
}
