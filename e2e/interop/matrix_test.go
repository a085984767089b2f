//go:build interop

package interop

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rocketmq"
)

// errNoNamespace says why RocketMQ cannot run here, if it cannot.
var errNoNamespace error

// TestMain fetches and compiles all that the tests need, and then leaves the network.
func TestMain(m *testing.M) {
	flag.Parse()
	if !rocketmq.Isolated() {
		prepare("mvn", "--batch-mode", "--quiet", "--file", "java", "compile")
		installPythonClient()
		installSDKs()
		prepare("go", "build", "../../cmd/...", "./internal/...")
	}
	errNoNamespace = rocketmq.Isolate()
	if errNoNamespace != nil && (rocketmq.Isolated() || os.Getenv("CI") == "true") {
		log.Fatal(errNoNamespace)
	}
	m.Run()
}

func prepare(program string, args ...string) {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		log.Fatalf("%s %v: %v; these tests need Go, Java 17, Maven, Python 3.10 with pip, and Node 18 with npm\n%s", program, args, err, output)
	}
}

// TestScenarios plays every scenario with every client against both targets.
// With -short, only the newest client of each line plays, and only against tminus.
func TestScenarios(t *testing.T) {
	// RocketMQ is slow to start, so it does so before the clients take the CPUs.
	if errNoNamespace == nil && !testing.Short() {
		rocketmq.Start(t, classpath(t, "server"), append(settings(), "enablePropertyFilter=true", "recallMessageEnable=true")...)
	}
	const binaryHeaders = "-Drocketmq.serialize.type=ROCKETMQ"
	own, stockGo := tminusClient(t), stockGoClient(t)
	json5, binary5 := javaClient(t, "java-5", java5), javaClient(t, "java-5-binary", java5, binaryHeaders)
	json4, binary4 := javaClient(t, "java-4.9", java4), javaClient(t, "java-4.9-binary", java4, binaryHeaders)
	starter := client{name: "spring", family: spring, command: javaCommand(t, "spring", "tminus.interop.spring.SpringClient")}

	onTminus, onRocketMQ := []client{json5, binary4, own}, []client{own, stockGo, starter, json5, json4}
	if hasPythonClient {
		onTminus = append(onTminus, pythonClient())
	}
	if !testing.Short() {
		onTminus = append(onTminus, starter, oldJavaClient(t), stockGo, binary5, json4)
	}
	t.Run("tminus", func(t *testing.T) {
		t.Parallel()
		playAll(t, startTminus(t), onTminus)
	})
	if testing.Short() {
		return
	}
	t.Run("rocketmq", func(t *testing.T) {
		if errNoNamespace != nil {
			t.Skip("RocketMQ runs only in a network namespace:", errNoNamespace)
		}
		t.Parallel()
		playAll(t, target{nameServers: []string{rocketmq.NameServer}, broker: rocketmq.Broker}, onRocketMQ)
	})
}

func playAll(t *testing.T, on target, clients []client) {
	for _, with := range clients {
		t.Run(with.name, func(t *testing.T) {
			t.Parallel()
			play(t, on, with)
		})
	}
}

func tminusClient(t *testing.T) client {
	return client{name: "tminus-go", family: tminusGo, command: buildDriver(t, "tminusgo")}
}

func javaClient(t *testing.T, name string, line family, flags ...string) client {
	module := map[family]string{java4: "client4", java5: "client5"}[line]
	return client{name: name, family: line, command: javaCommand(t, module, "tminus.interop.StockClient", flags...)}
}

// oldJavaClient is the last release before 4.9.4, which changed how routes are
// written and what is signed.
func oldJavaClient(t *testing.T, flags ...string) client {
	return client{name: "java-4.9.3", family: java4, command: javaCommand(t, "client493", "tminus.interop.StockClient", flags...)}
}

// javaCommand runs a Maven module in a JVM that is small and starts fast.
func javaCommand(t *testing.T, module, mainClass string, flags ...string) []string {
	return slices.Concat(
		[]string{"java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"},
		[]string{"-Dcom.rocketmq.remoting.client.connect.timeout=20000"}, // for a busy machine
		flags,
		[]string{"-cp", classpath(t, module), mainClass},
	)
}

func classpath(t *testing.T, module string) string {
	built := filepath.Join("java", module, "target")
	libraries, err := os.ReadFile(filepath.Join(built, "classpath.txt"))
	require.NoError(t, err)
	return fmt.Sprintf("%s%c%s", filepath.Join(built, "classes"), filepath.ListSeparator, libraries)
}
