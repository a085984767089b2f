package cli

import (
	"cmp"
	"io"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tminusmq/tminus/broker"
)

const defaultDataDir = "tminus-data"

func newServeCommand() *cobra.Command {
	var config broker.Config
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run one node",
		Long: `Run one node, as name server and broker at once.

It takes four ports: PORT for clients, PORT+1 for other nodes, PORT+2 for gossip
and PORT+3 for HTTP. If PORT-2 is free, that is RocketMQ's VIP channel. With no
flags it is a cluster of one.

To listen beyond loopback it needs --certs and --admin-secret-file, which
"tminus certs" makes, or else --insecure.

A flag beats the environment, which beats the file. The variable of a flag or a key
is its name in capitals after TMINUS_: TMINUS_LISTEN, TMINUS_MESSAGE_DELAY_LEVEL.`,
		Example: `  tminus serve
  tminus serve -c broker.conf --set fileReservedTime=7d
  tminus serve --data /var/lib/tminus --listen node1:9876 --expect 3 --join node1:9876,node2:9876,node3:9876 --certs certs --admin-secret-file certs/admin.secret`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// This is what --data "$UNSET" gives. A default in its place would make a new, empty node.
			if cmd.Flags().Changed("data") && config.DataDir == "" {
				return usagef("--data is empty; name a directory")
			}
			// Likewise, these would leave a node less protected than was meant.
			if err := checkNotEmpty(cmd, "certs", "admin-secret-file", "tls-cert", "tls-key"); err != nil {
				return usageError{err}
			}
			if cmd.Flags().Changed("insecure") { // so that --insecure=false beats the environment
				config.Settings = append(config.Settings, "insecure="+strconv.FormatBool(config.Insecure))
			}
			config.Environment = os.Environ()
			config.Logger = newLogger(cmd.ErrOrStderr()).WithOptions(zap.WithFatalHook(restartOrExit{cmd.Context()}))
			config.Release = thisRelease().name()
			keepWithinContainer(config.Logger)
			return broker.Run(cmd.Context(), config)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.DataDir, "data", "", "the node's data `DIR` (default "+defaultDataDir+")")
	flags.StringVar(&config.Listen, "listen", "", "`HOST:PORT` for clients (default 127.0.0.1:9876)")
	flags.StringVarP(&config.ConfFile, "config", "c", os.Getenv("TMINUS_CONFIG"), "a broker.conf `FILE`")
	flags.StringArrayVar(&config.Settings, "set", nil, "any key of broker.conf, as `KEY=VALUE`; may be repeated")
	flags.IntVar(&config.Expect, "expect", 0, "a new cluster serves once it has `N` voters (default: all of its Raft group in --join)")
	flags.StringSliceVar(&config.Join, "join", nil, "the nodes' `HOST:PORT,...`; give all nodes the same list")
	flags.StringVar(&config.BrokerName, "broker-name", "", "nodes with the same `NAME` are one Raft group (default broker-a)")
	flags.StringVar(&config.Advertise, "advertise", "", "`HOST:PORT` that clients are told, if not --listen")
	flags.StringVar(&config.AdvertisePeer, "advertise-peer", "", "`HOST:PORT` that other nodes are told, if not --listen")
	flags.StringSliceVar(&config.HTTPHosts, "http-host", nil, "more host `NAME,...` by which the console may be opened")
	flags.StringVar(&config.CertsDir, "certs", "", "a `DIR` from tminus certs: mutual TLS between nodes, and a key for gossip")
	flags.StringVar(&config.AdminSecretFile, "admin-secret-file", "", "a `FILE` with the secret of the user admin; every caller is then checked")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "a certificate `FILE`; clients and HTTP must then use TLS")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the `FILE` with that certificate's key")
	flags.BoolVar(&config.Insecure, "insecure", false, "listen beyond loopback although anyone could do anything")
	return cmd
}

// heapShare leaves the rest of a container's memory to the sockets, and to the files that are being written.
const heapShare = 0.7

// keepWithinContainer has the garbage collector work harder as the cgroup's limit comes near, unless GOMEMLIMIT is set.
func keepWithinContainer(logger *zap.Logger) {
	switch limit, err := memlimit.Set(memlimit.WithRatio(heapShare)); {
	case err != nil:
		logger.Debug("found no limit on memory", zap.Error(err))
	case limit < math.MaxInt64:
		logger.Info("the heap has a limit", zap.Int64("bytes", limit))
	}
}

func addDataFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "data", cmp.Or(os.Getenv("TMINUS_DATA"), defaultDataDir), "the node's data `DIR`")
}

// newLogger writes a line for each event. The fields are JSON, so no client's
// text can forge a line, and sampling keeps any client from flooding the log.
func newLogger(w io.Writer) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	core := zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), zap.InfoLevel)
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Second, 50, 0))
}
