package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

func TestEveryCommandHasExamplesAndWritesJSON(t *testing.T) {
	for _, cmd := range allCommands(newRootCommand()) {
		assert.Contains(t, cmd.Example, cmd.CommandPath(), "an example of %s", cmd.CommandPath())
		if !slices.Contains([]string{"tminus", "serve", "dev"}, cmd.Name()) {
			assert.NotNil(t, cmd.Flag("json"), "--json of %s", cmd.CommandPath())
		}
	}
}

func TestExamplesUseOnlyFlagsThatExist(t *testing.T) {
	for _, cmd := range allCommands(newRootCommand()) {
		for example := range strings.Lines(cmd.Example) {
			words := strings.Fields(example)
			words = words[slices.Index(words, "tminus")+1:]
			if end := slices.IndexFunc(words, func(w string) bool { return w == "|" || w == "&&" || w == "#" }); end >= 0 {
				words = words[:end]
			}
			target, rest, err := newRootCommand().Find(words)
			require.NoError(t, err, example)
			assert.NoError(t, target.ParseFlags(rest), example)
		}
	}
}

func TestNoCellBreaksOutOfItsRow(t *testing.T) {
	var p page
	p.row("KEY", "N")
	p.row("a\tb\n\x1b[2J\f\xff", "")
	var text strings.Builder
	require.NoError(t, p.writeTo(&text))
	assert.Equal(t, "KEY                  N\n"+`a\tb\n\x1b[2J\f\xff  -`+"\n", text.String())
}

func TestADurationToResetToCountsBackwards(t *testing.T) {
	now := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{"1d2h": now.Add(-26 * time.Hour), "2030-01-02T09:00": now.Add(-3 * time.Hour)} {
		got, err := parseResetTime(text, now)
		require.NoError(t, err)
		assert.WithinDuration(t, want, got, 0)
	}
}
