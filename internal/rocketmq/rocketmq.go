// Package rocketmq runs Apache RocketMQ's own name server, broker and proxy, as
// the reference that tests compare tminus with.
//
// RocketMQ listens on every interface and, by default, looks up a public host.
// So a test binary first calls [Isolate], which moves it into a network
// namespace that has only loopback, and the functions that start it refuse to
// run anywhere else.
package rocketmq

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// RocketMQ's default addresses. The namespace is private, so these ports are
// free, but only for one server at a time.
const (
	NameServer = "127.0.0.1:9876"
	Broker     = "127.0.0.1:10911"
	Proxy      = "127.0.0.1:8081" // for gRPC
)

// loopbackSettings keep a broker on loopback, and let it run on a nearly full disk.
var loopbackSettings = []string{
	"namesrvAddr=" + NameServer,
	"brokerIP1=127.0.0.1",
	"brokerIP2=127.0.0.1",
	"brokerName=broker-a",
	"diskMaxUsedSpaceRatio=95",
}

// testSettings keep a broker's files small, and its answers free of a busy machine's luck.
var testSettings = []string{
	"mappedFileSizeCommitLog=67108864",
	"mappedFileSizeConsumeQueue=200000",
	"maxHashSlotNum=10000",
	"maxIndexNum=400000",
	"mappedFileSizeTimerLog=10485760",
	// Otherwise the name server can miss a change to a topic that races with another.
	"enableSingleTopicRegister=true",
	// Without this the broker sheds sends that have waited 200 ms for a CPU.
	"brokerFastFailureEnable=false",
	"osPageCacheBusyTimeOutMills=60000",
}

// Start runs a name server and one broker until the test ends. classpath is
// that of the Maven module e2e/interop/java/server, and settings are lines
// of broker.conf.
func Start(tb testing.TB, classpath string, settings ...string) {
	tb.Helper()
	home := tb.TempDir()
	serve(tb, home, classpath, serverClass, "-c", writeBrokerConf(tb, home, settings))
}

// StartBrokers is [Start] with a plain_acl.yml, and a broker for each list of settings.
// The first is at [Broker]. Only the module server4 runs more than one.
func StartBrokers(tb testing.TB, classpath, plainACL string, brokers ...[]string) {
	tb.Helper()
	home, args := tb.TempDir(), []string{serverClass}
	require.NoError(tb, os.Mkdir(filepath.Join(home, "conf"), 0o750))
	require.NoError(tb, os.WriteFile(filepath.Join(home, "conf", "plain_acl.yml"), []byte(plainACL), 0o600))
	for i, settings := range brokers {
		dir := tb.TempDir()
		args = append(args, "-c", writeBrokerConf(tb, dir, append([]string{
			fmt.Sprintf("brokerName=broker-%c", 'a'+i), fmt.Sprint("listenPort=", brokerPort(i)),
			"storePathRootDir=" + dir, "storePathCommitLog=" + filepath.Join(dir, "commitlog"),
		}, settings...)))
	}
	serve(tb, home, classpath, args...)
}

const serverClass = "tminus.interop.Server"

func writeBrokerConf(tb testing.TB, home string, settings []string) (path string) {
	path = filepath.Join(home, "broker.conf")
	lines := strings.Join(slices.Concat(loopbackSettings, testSettings, settings), "\n")
	require.NoError(tb, os.WriteFile(path, []byte(lines), 0o600))
	return path
}

// serve runs a JVM until the test ends, and waits for the broker in it.
func serve(tb testing.TB, home, classpath string, command ...string) {
	tb.Helper()
	require.True(tb, Isolated(), "RocketMQ listens on every interface; call rocketmq.Isolate in TestMain")

	args := []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Duser.home=" + home, "-Drocketmq.home.dir=" + home}
	cmd := exec.CommandContext(tb.Context(), "java", slices.Concat(args, opens, []string{"-cp", classpath}, command)...)
	// The server ends when this pipe does, even if the test binary is killed.
	_, err := cmd.StdinPipe()
	require.NoError(tb, err)
	output, err := os.Create(filepath.Join(home, "output.log"))
	require.NoError(tb, err)
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(tb, errors.Join(cmd.Start(), output.Close()))
	tb.Cleanup(func() { _ = cmd.Wait() }) // killed by the test's context

	// The broker says that it has booted some time before the name server knows of it.
	err = rig.Until(tb.Context(), func(ctx context.Context) error {
		route := remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: transport.TemplateTopic}, nil)
		_, err := rig.Call(ctx, NameServer, route)
		return err
	})
	said, _ := os.ReadFile(output.Name()) // only to explain a failure
	require.NoError(tb, err, "start RocketMQ, which said:\n%s", said)
}
