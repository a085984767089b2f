package system

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tminusmq/tminus/bench/compare/internal/jetstream"
	"github.com/tminusmq/tminus/internal/rig"
)

// natsVersion is installed when it is needed, which keeps the server out of this
// module's requirements.
const natsVersion = "v2.15.3"

func installNATS(ctx context.Context, tools Tools) error {
	env := []string{"GOBIN=" + tools.Bin, "CGO_ENABLED=0"}
	_, err := output(ctx, tools.Root, env, "go", "install", "github.com/nats-io/nats-server/v2@"+natsVersion)
	return err
}

const natsConf = `server_name: %s
listen: 127.0.0.1:%d
jetstream {
  store_dir: %q
  %s
}
cluster {
  name: bench
  listen: 127.0.0.1:%d
  routes: [%s]
}
`

func startNATS(syncSetting string) func(context.Context, Tools, string) (*Cluster, error) {
	return func(ctx context.Context, tools Tools, dir string) (_ *Cluster, err error) {
		var blocks [jetstream.Replicas]*rig.Ports
		var routes []string
		for i := range blocks {
			if blocks[i], err = rig.ReservePorts(); err != nil {
				return nil, err
			}
			defer func() { _ = blocks[i].Close() }() // by then the server holds its ports itself
			routes = append(routes, fmt.Sprint("nats://127.0.0.1:", blocks[i].First+1))
		}
		broker := jetstream.Broker{URLs: make(map[string]string)}
		var commands []*exec.Cmd
		for i, ports := range blocks {
			name := fmt.Sprint("n", i)
			broker.URLs[name] = fmt.Sprint("nats://127.0.0.1:", ports.First)
			conf := filepath.Join(dir, name+".conf")
			text := fmt.Sprintf(natsConf, name, ports.First, filepath.Join(dir, name), syncSetting, ports.First+1, strings.Join(routes, ", "))
			if err := os.WriteFile(conf, []byte(text), 0o600); err != nil {
				return nil, err
			}
			commands = append(commands, exec.Command(filepath.Join(tools.Bin, "nats-server"), "-c", conf))
		}
		c, err := launch(ctx, dir, commands, func(ctx context.Context) error {
			// A cluster that has no leader yet does not answer at all.
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			probe, err := broker.Open(ctx, "probe", 1)
			if err != nil {
				return err
			}
			defer probe.Close()
			return probe.Delete(ctx)
		})
		if err != nil {
			return nil, err
		}
		c.Broker, c.Version = broker, natsVersion+", JetStream"
		return c, nil
	}
}
