package rocketmq

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// StartWithProxy is like [Start], and also serves gRPC at [Proxy].
func StartWithProxy(tb testing.TB, classpath string, settings ...string) {
	tb.Helper()
	home := tb.TempDir()
	proxyConf, err := writeProxyConf(home)
	require.NoError(tb, err)
	serve(tb, home, classpath, "-Dproxy=true", serverClass,
		"-pm", "local", "-n", NameServer, "-pc", proxyConf, "-bc", writeBrokerConf(tb, home, settings))
	require.NoError(tb, rig.Until(tb.Context(), ProxyListens))
}

// ClusterProxy lays out in dir a proxy for the brokers of [DLedger], and returns its
// command. It ends at once unless their name server is up.
func ClusterProxy(dir, classpath string, jvmFlags []string) (*exec.Cmd, error) {
	if !Isolated() {
		return nil, errNotIsolated
	}
	conf, err := writeProxyConf(dir)
	if err != nil {
		return nil, err
	}
	return java(dir, classpath, jvmFlags, "org.apache.rocketmq.proxy.ProxyStartup", "-pm", "cluster", "-n", NameServer, "-pc", conf), nil
}

// ProxyListens returns nil once the proxy has opened its port, which it does last.
func ProxyListens(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", Proxy)
	if err != nil {
		return err
	}
	return conn.Close()
}

// writeProxyConf gives the proxy its address, which it would look for on interfaces other than loopback.
func writeProxyConf(home string) (path string, err error) {
	path = filepath.Join(home, "proxy.json")
	return path, os.WriteFile(path, []byte(`{"rocketMQClusterName": "DefaultCluster", "localServeAddr": "127.0.0.1"}`), 0o600)
}
