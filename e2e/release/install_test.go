package release

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/internal/daemon"
	"github.com/tminusmq/tminus/internal/rig"
)

func TestArchive(t *testing.T) {
	t.Parallel()
	a := unpackedArchive(t)

	t.Run("has its checksum", func(t *testing.T) {
		name := archiveName + ".tar.gz"
		assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(readFile(t, a.dist, name))), name), readFile(t, a.dist, "SHA256SUMS"))
	})
	t.Run("names its commit", func(t *testing.T) {
		assert.JSONEq(t, fmt.Sprintf(`{"version": %q, "commit": %q, "go": %q, "platform": %q}`, version, a.commit, runtime.Version(), platform),
			succeed(t, exec.Command(a.binary(), "version", "--json")))
	})
	t.Run("needs no library", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux has programs that are wholly static")
		}
		program, err := elf.NewFile(strings.NewReader(readFile(t, a.binary())))
		require.NoError(t, err)
		assert.Nil(t, program.SectionByType(elf.SHT_DYNAMIC))
	})
	t.Run("has the licence of each module", func(t *testing.T) {
		info, err := buildinfo.ReadFile(a.binary())
		require.NoError(t, err)
		require.NotEmpty(t, info.Deps)
		licences := readFile(t, a.unpacked, "THIRD-PARTY-LICENSES")
		for _, module := range info.Deps {
			_, rest, _ := strings.Cut(licences, "======== "+module.Path+"@"+module.Version+"\n")
			licence, _, _ := strings.Cut(rest, "\n======== ")
			assert.NotEmpty(t, strings.TrimSpace(licence), module.Path)
		}
	})
	t.Run("runs the README's example", func(t *testing.T) {
		runExample(t, a.unpacked, readFile(t, a.unpacked, "README.md"))
	})
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	c, err := freshClone()
	require.NoError(t, err)
	home := t.TempDir()
	install := c.tool("go", "install", "-buildvcs=auto", "./cmd/tminus") // the default, which GOFLAGS may have changed
	install.Env = append(install.Env, "GOBIN="+filepath.Join(home, "bin"))
	succeed(t, install)

	assert.Contains(t, succeed(t, exec.Command(filepath.Join(home, "bin", "tminus"), "version")), "commit "+c.commit+",")
	runExample(t, home, readFile(t, c.dir, "README.md"))
}

// exampleBlock is the block of the README that sends a message.
var exampleBlock = regexp.MustCompile("(?s)```sh\n(bin/tminus send .*?)```")

// runExample does in dir what the README tells a new user to, on a host of its
// own, where the default ports are free.
func runExample(t *testing.T, dir, readme string) {
	host := newHost(t)
	shell := func(line string) *exec.Cmd {
		words := host.Command("sh", "-c", "exec "+line)
		cmd := exec.CommandContext(patiently(t), words[0], words[1:]...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
		return cmd
	}
	block := exampleBlock.FindStringSubmatch(readme)
	require.NotNil(t, block, "the README has no example")

	cluster := daemon.Start(t, shell("bin/tminus dev"))
	cluster.Await("The cluster is ready")
	printed := make(map[string]string) // by command
	for line := range strings.Lines(block[1]) {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[1] == "consume":
			consumer := daemon.Start(t, shell(line))
			consumer.Await("hello")
			consumer.Stop(os.Interrupt)
			printed["consume"] = consumer.Output()
		default:
			printed[words[1]] += succeed(t, shell(line)) + "\n"
		}
	}
	assert.Equal(t, 1, strings.Count(printed["consume"], "hello"))
	assert.Contains(t, printed["status"], "is ready")
	assert.Contains(t, printed["pending"], "order-7")
	assert.Contains(t, succeed(t, shell("bin/tminus message --json order-7")), `"state":"cancelled"`)
	cluster.Stop(os.Interrupt)
}

func TestAnotherModuleImportsTheClient(t *testing.T) {
	t.Parallel()
	const module = "github.com/tminusmq/tminus"
	a := unpackedArchive(t)
	shop := t.TempDir()
	require.NoError(t, os.CopyFS(shop, os.DirFS(filepath.Join(a.dir, "client", "examples", "unpaidorder"))))
	// Starting from the project's requirements takes the place of "go mod tidy", which needs a network.
	succeed(t, a.tool("cp", "go.mod", "go.sum", shop))
	succeed(t, tool(shop, "go", "mod", "edit", "-module=example.com/shop", "-require="+module+"@v0.0.0", "-replace="+module+"="+a.seenAt))
	succeed(t, a.tool("go", "-C", shop, "build", "-ldflags=-s -w", "-o", "shop", "."))

	c := rig.Start(t, rig.Options{Nodes: 1, Binary: a.binary()})
	assert.Equal(t, "order-1 is paid, and ships\norder-2 is unpaid, and is closed\norder-2 is paid too late, and is refunded",
		succeed(t, exec.CommandContext(patiently(t), filepath.Join(shop, "shop"), "-server", c.Nodes[0].Addr(), "-time-to-pay", "10ms")))
}
