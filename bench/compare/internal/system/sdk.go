package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/rocketmq"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const sdkTopic, sdkGroup, sdkQueues = "sdk", "sdk", 8

// SDKRates is the result of one run, in messages a second.
type SDKRates struct {
	Sends float64 `json:"sendsPerSecond"`
	Acks  float64 `json:"acksPerSecond"` // received and acknowledged
}

// SDKLoad is RocketMQ 5's Java SDK in a JVM of its own, connected to one system.
type SDKLoad struct {
	commands io.Writer
	results  *json.Decoder
	logPath  string
	stops    []func() error // in the order of starting
}

// PrepareSDK downloads and builds what [System.StartSDK] needs besides the system.
func PrepareSDK(ctx context.Context, tools Tools) error { return tools.buildJava(ctx, "sdk") }

// ServesSDK reports whether s speaks RocketMQ's gRPC.
func (s System) ServesSDK() bool { return s.Name == Tminus || s.Name == RocketMQ }

// StartSDK starts the system under dir, with a proxy if it needs one, and then
// the SDK. The caller stops them all with [SDKLoad.Stop].
func (s System) StartSDK(ctx context.Context, tools Tools, dir string) (_ *SDKLoad, err error) {
	l := &SDKLoad{logPath: filepath.Join(dir, "sdk.log")}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Stop())
		}
	}()
	cluster, err := s.Start(ctx, tools, dir)
	if err != nil {
		return nil, err
	}
	l.stops = append(l.stops, cluster.Stop)

	// The client gets only the leader's address, as RocketMQ's gets only the proxy's.
	_, endpoint, err := cluster.Broker.(load.Remoting).Find(ctx)
	if err != nil {
		return nil, err
	}
	if err := declare(ctx, endpoint); err != nil {
		return nil, err
	}
	if s.IsRocketMQ() {
		proxy, err := startProxy(ctx, tools, filepath.Join(dir, "proxy"))
		if err != nil {
			return nil, fmt.Errorf("start RocketMQ's proxy: %w", err)
		}
		l.stops, endpoint = append(l.stops, proxy.Stop), rocketmq.Proxy
	}
	if err := l.startClient(ctx, tools, dir, endpoint); err != nil {
		return nil, err
	}
	return l, nil
}

// declare creates the topic and the group, which RocketMQ's proxy will not do.
func declare(ctx context.Context, broker string) error {
	topic := &remoting.UpdateTopicHeader{Topic: sdkTopic, ReadQueues: sdkQueues, WriteQueues: sdkQueues, Perm: transport.PermRead | transport.PermWrite}
	if _, err := rig.Call(ctx, broker, remoting.NewRequest(remoting.RequestUpdateTopic, topic, nil)); err != nil {
		return err
	}
	group := remoting.EncodeBody(remoting.GroupConfig{Name: sdkGroup, Enabled: true})
	_, err := rig.Call(ctx, broker, remoting.NewRequest(remoting.RequestUpdateGroup, nil, group))
	return err
}

func startProxy(ctx context.Context, tools Tools, dir string) (*Cluster, error) {
	classpath, err := tools.classpath("server")
	if err := errors.Join(err, os.MkdirAll(dir, 0o750)); err != nil {
		return nil, err
	}
	cmd, err := rocketmq.ClusterProxy(dir, classpath, jvmFlags)
	if err != nil {
		return nil, err
	}
	return launch(ctx, dir, []*exec.Cmd{cmd}, rocketmq.ProxyListens)
}

func (l *SDKLoad) startClient(ctx context.Context, tools Tools, dir, endpoint string) error {
	classpath, err := tools.classpath("sdk")
	if err != nil {
		return err
	}
	own := []string{"-Duser.home=" + dir, "-cp", classpath, "tminus.interop.sdk.Benchmark", endpoint, sdkTopic, sdkGroup}
	cmd := exec.CommandContext(ctx, "java", slices.Concat(jvmFlags, own)...)
	rig.DieWithParent(cmd)
	if l.commands, err = cmd.StdinPipe(); err != nil {
		return err
	}
	results, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	log, err := os.Create(l.logPath)
	if err != nil {
		return err
	}
	l.results, cmd.Stderr = json.NewDecoder(results), log
	if err := cmd.Start(); err != nil {
		return errors.Join(err, log.Close())
	}
	l.stops = append(l.stops, func() error {
		_ = cmd.Process.Kill() // it may have ended already
		_ = cmd.Wait()         // and this only reports the kill
		return nil
	})
	return log.Close()
}

// Run sends for so long, and then receives and acknowledges all of it.
func (l *SDKLoad) Run(duration time.Duration) (rates SDKRates, err error) {
	if _, err = fmt.Fprintln(l.commands, duration.Milliseconds()); err == nil {
		err = l.results.Decode(&rates)
	}
	if err != nil {
		said, _ := os.ReadFile(l.logPath) // only to explain the failure
		return rates, fmt.Errorf("the SDK ended: %w; its log ends:\n%s", err, said[max(0, len(said)-4000):])
	}
	return rates, nil
}

// Stop ends the SDK and the system.
func (l *SDKLoad) Stop() (err error) {
	for _, stop := range slices.Backward(l.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
