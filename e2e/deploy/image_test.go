package deploy

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// image is the last stage of the Dockerfile.
type image struct {
	program    string   // where the binary goes
	owned      []string // the folders that belong to the user
	user       int
	env        []string
	entrypoint []string
	command    []string
}

// readImage knows only as much of the format as the Dockerfile uses.
func readImage(t *testing.T) (im image) {
	_, stage, found := strings.Cut(readFile(t, deployDir, "Dockerfile"), "\nFROM scratch\n")
	require.True(t, found, "the image has a base, which these tests cannot stand in for")
	for line := range strings.Lines(stage) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		var err error
		switch words := strings.Fields(rest); instruction {
		case "COPY":
			target := words[len(words)-1]
			if strings.Contains(rest, "--chown") {
				im.owned = append(im.owned, target)
			} else if strings.HasSuffix(target, "/tminus") {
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
