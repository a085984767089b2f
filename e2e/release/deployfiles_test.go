package release

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// These readers know only as much of each format as the files under deploy use.

const deployDir = "deploy"

// image is the last stage of the Dockerfile.
type image struct {
	program    string   // where the binary goes
	owned      []string // the folders that belong to the user
	user       int
	env        []string
	entrypoint []string
	command    []string
}

func readImage(t *testing.T, a archive) (im image) {
	_, stage, found := strings.Cut(readFile(t, a.unpacked, deployDir, "Dockerfile"), "\nFROM scratch\n")
	require.True(t, found, "the image has a base, which these tests cannot stand in for")
	for line := range strings.Lines(stage) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		var err error
		switch words := strings.Fields(rest); instruction {
		case "COPY":
			target := words[len(words)-1]
			if strings.Contains(rest, "--chown") {
				im.owned = append(im.owned, target)
			} else {
				im.program = target
			}
		case "USER":
			user, _, _ := strings.Cut(rest, ":")
			im.user, err = strconv.Atoi(user)
		case "ENV":
			im.env = append(im.env, words...)
		case "ENTRYPOINT":
			err = json.Unmarshal([]byte(rest), &im.entrypoint)
		case "CMD":
			err = json.Unmarshal([]byte(rest), &im.command)
		default:
			require.Contains(t, []string{"", "#", "EXPOSE", "VOLUME"}, instruction, "teach this test the instruction")
		}
		require.NoError(t, err, line)
	}
	require.NotZero(t, im.user, "the image runs as root")
	return im
}

// service is a service of the Compose file.
type service struct {
	Command     []string
	Environment map[string]string
	Volumes     []string
	Healthcheck struct{ Test []string }
}

func readServices(t *testing.T, a archive) map[string]service {
	var file struct{ Services map[string]service }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, a.unpacked, deployDir, "compose.yaml")), &file))
	return file.Services
}

// readUnit returns the settings of the systemd unit, by name.
func readUnit(t *testing.T, a archive) map[string]string {
	settings := make(map[string]string)
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, a.unpacked, deployDir, "tminus.service"), "\\\n", " ")) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			settings[name] = value
		}
	}
	return settings
}
