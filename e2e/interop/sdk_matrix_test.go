//go:build interop

package interop

import (
	"slices"
	"testing"

	"github.com/tminusmq/tminus/internal/rocketmq"
)

var sdkScenarios = slices.Concat(sdkSendScenarios, sdkSimpleScenarios, sdkPushScenarios, sdkCrossingScenarios)

// TestSDKScenarios plays the scenarios of gRPC and POP against both targets.
// RocketMQ is left out with -short, since its part changes only when a scenario does.
func TestSDKScenarios(t *testing.T) {
	if testing.Short() {
		t.Parallel() // otherwise it needs RocketMQ's ports to itself
	}
	t.Run("tminus", func(t *testing.T) { playAllSDKs(t, withSDKs(startTminus(t))) })
	if testing.Short() {
		return
	}
	t.Run("rocketmq", func(t *testing.T) {
		if errNoNamespace != nil {
			t.Skip("RocketMQ runs only in a network namespace:", errNoNamespace)
		}
		rocketmq.StartWithProxy(t, classpath(t, "server"), append(settings(), "enablePropertyFilter=true", "recallMessageEnable=true")...)
		on := target{nameServers: []string{rocketmq.NameServer}, broker: rocketmq.Broker}
		playAllSDKs(t, &sdkTarget{target: on, endpoints: []string{rocketmq.Proxy}})
	})
}

func playAllSDKs(t *testing.T, on *sdkTarget) {
	java := javaClient(t, "java-5", java5)
	on.tool, on.remoting = startMqadmin(t, on.target, "admin5"), java.launch(t, on.target)
	on.newScene(t, java, on.remoting).warmUp()

	tests := map[string]func(*testing.T){
		"pop":  func(t *testing.T) { on.play(t, java, on.remoting, popScenarios) },
		"wire": func(t *testing.T) { on.play(t, java, on.remoting, wireScenarios) },
	}
	for _, with := range allSDKs(t) {
		tests[with.name] = func(t *testing.T) { on.play(t, with, on.launch(t, with), sdkScenarios) }
	}
	together(t, tests)
}
