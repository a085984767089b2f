package system

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rocketmq"
)

// jvmFlags give the heap of RocketMQ's own DLedger example. Unlike its scripts
// they do not claim it all at the start, which would count as memory in use.
// The serial collector has no threads that would compete for scarce cores.
var jvmFlags = []string{"-Xmx1g", "-XX:+UseSerialGC"}

// rocketMQSettings are where RocketMQ does better than with its defaults.
var rocketMQSettings = []string{
	// Otherwise it sheds the sends that have waited 200 ms for a CPU.
	"brokerFastFailureEnable=false",
	"osPageCacheBusyTimeOutMills=60000",
	// The leader replicates several entries in one request.
	"enableBatchPush=true",
	// Each of these threads waits for one timer's message to be replicated. There are 3 by default.
	"timerPutMessageThreadNum=32",
	// A pull gets as much as from tminus, and not 32 messages.
	"maxTransferCountOnMessageInMemory=1024",
	"maxTransferBytesOnMessageInMemory=1048576",
}

func (t Tools) maven() string { return filepath.Join(t.Root, "e2e", "interop", "java") }

func (t Tools) buildJava(ctx context.Context, module string) error {
	if _, err := output(ctx, t.maven(), nil, "mvn", "--batch-mode", "--quiet", "--projects", module, "--also-make", "compile"); err != nil {
		return fmt.Errorf("RocketMQ needs Java 17 and Maven: %w", err)
	}
	return nil
}

// classpath returns that of a Maven module which has been built.
func (t Tools) classpath(module string) (string, error) {
	target := filepath.Join(t.maven(), module, "target")
	libraries, err := os.ReadFile(filepath.Join(target, "classpath.txt"))
	return filepath.Join(target, "classes") + ":" + string(libraries), err
}

func buildRocketMQ(ctx context.Context, tools Tools) error { return tools.buildJava(ctx, "server") }

var brokerJar = regexp.MustCompile(`rocketmq-broker-([^/:]+)\.jar`)

func startRocketMQ(asyncDelivery bool) func(context.Context, Tools, string) (*Cluster, error) {
	return func(ctx context.Context, tools Tools, dir string) (*Cluster, error) {
		classpath, err := tools.classpath("server")
		if err != nil {
			return nil, err
		}
		settings := slices.Concat(rocketMQSettings, []string{fmt.Sprint("enableScheduleAsyncDeliver=", asyncDelivery)}, tools.RocketMQConf)
		commands, err := rocketmq.DLedger(dir, classpath, jvmFlags, settings)
		if err != nil {
			return nil, err
		}
		broker := load.Remoting{NameServers: []string{rocketmq.NameServer}, Form: tools.Form}
		leader := func(ctx context.Context) (int, error) {
			_, master, err := broker.Find(ctx)
			return rocketmq.Replica(master), err
		}
		c, err := launch(ctx, dir, commands, func(ctx context.Context) error {
			_, err := leader(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		// DLedger's followers wait 6 s for a heartbeat.
		c.Broker, c.Leader, c.Pausable = broker, leader, true
		if match := brokerJar.FindStringSubmatch(classpath); match != nil {
			c.Version = match[1] + ", DLedger"
		}
		return c, nil
	}
}
