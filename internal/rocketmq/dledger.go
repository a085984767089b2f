package rocketmq

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Replicas is the number of brokers in a DLedger group.
const Replicas = 3

// opens are the parts of the JDK that the broker reaches into.
var opens = []string{
	"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
	"--add-opens=java.base/jdk.internal.ref=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
}

var errNotIsolated = errors.New("RocketMQ listens on every interface; call rocketmq.Isolate first")

// java returns the command of a server that keeps its files under home.
func java(home, classpath string, jvmFlags []string, args ...string) *exec.Cmd {
	own := []string{"-Duser.home=" + home, "-Drocketmq.home.dir=" + home, "-cp", classpath}
	return exec.Command("java", slices.Concat(jvmFlags, opens, own, args)...)
}

// DLedger lays out under dir a name server and one group of brokers in DLedger
// mode, and returns their commands: the brokers', and then the name server's.
// Each has a JVM of its own, which gets jvmFlags. classpath and settings are as
// for [Start], but here nothing is made smaller than RocketMQ's defaults.
func DLedger(dir, classpath string, jvmFlags, settings []string) ([]*exec.Cmd, error) {
	if !Isolated() {
		return nil, errNotIsolated
	}
	peers := make([]string, Replicas)
	for i := range peers {
		peers[i] = fmt.Sprintf("n%d-127.0.0.1:%d", i, 20911+i)
	}
	var commands []*exec.Cmd
	for i := range Replicas {
		home := filepath.Join(dir, fmt.Sprint("n", i))
		conf := filepath.Join(home, "broker.conf")
		lines := slices.Concat(loopbackSettings, []string{
			fmt.Sprint("listenPort=", brokerPort(i)),
			"enableDLegerCommitLog=true", "dLegerGroup=broker-a",
			"dLegerPeers=" + strings.Join(peers, ";"), fmt.Sprint("dLegerSelfId=n", i),
		}, settings)
		if err := errors.Join(os.MkdirAll(home, 0o750), os.WriteFile(conf, []byte(strings.Join(lines, "\n")), 0o600)); err != nil {
			return nil, err
		}
		commands = append(commands, java(home, classpath, jvmFlags, "org.apache.rocketmq.broker.BrokerStartup", "-c", conf))
	}
	return append(commands, java(dir, classpath, jvmFlags, "org.apache.rocketmq.namesrv.NamesrvStartup")), nil
}

// Replica returns which broker of [DLedger] listens on address, or -1.
func Replica(address string) int {
	for i := range Replicas {
		if address == fmt.Sprint("127.0.0.1:", brokerPort(i)) {
			return i
		}
	}
	return -1
}

// brokerPort leaves room for the neighbouring ports that a broker also takes.
func brokerPort(replica int) int { return 10911 + 10*replica }
