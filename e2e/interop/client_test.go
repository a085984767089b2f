package interop

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

// family is a client library, whatever its version and settings.
type family int

const (
	stockGo family = iota
	java4
	java5
	spring
	tminusGo
	python // and the C++ client inside it

	// The SDKs of RocketMQ 5, which speak gRPC.
	javaSDK
	springSDK
	pythonSDK
	nodeSDK
)

var (
	plainJava    = []family{java4, java5}
	stockClients = []family{stockGo, java4, java5, spring}
)

// client is a way to start a driver.
type client struct {
	name    string
	family  family
	command []string // the name servers are added as the last argument

	hasNoFallback bool // it sends no message to the retry topic when a send-back fails

	// scenarios names all that a client with few calls plays. If it is nil, each
	// scenario says whether the client can.
	scenarios []string
}

func (c client) plays(sc scenario) bool {
	if c.scenarios != nil {
		return slices.Contains(c.scenarios, sc.name)
	}
	return sc.only == nil || slices.Contains(sc.only, c.family)
}

func (c client) launch(t *testing.T, on target) *driver.Process {
	return driver.Launch(t, c.command[0], append(slices.Clone(c.command[1:]), strings.Join(on.nameServers, ";"))...)
}

func stockGoClient(t *testing.T) client {
	return client{name: "stock-go", family: stockGo, command: buildDriver(t, "stockgo")}
}

const driversPackage = "github.com/tminusmq/tminus/e2e/interop/internal/"

// buildDriver builds a command of ./internal, and returns its command line.
func buildDriver(t *testing.T, name string, flags ...string) []string {
	path := filepath.Join(t.TempDir(), name)
	args := slices.Concat([]string{"build"}, flags, []string{"-race=false", "-o", path, driversPackage + name})
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return []string{path}
}
