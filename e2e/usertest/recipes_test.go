package usertest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// recipe is a section of docs/recipes.md.
type recipe struct {
	title string
	steps []recipeStep
}

// recipeStep is a line of a console block that starts with "$ ", and the lines below it.
type recipeStep struct {
	command string // with its further lines, if it ends in a backslash
	output  string // standard output and error; "..." stands for any text within a line
}

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

func readRecipes(t *testing.T) (recipes []recipe) {
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		r := recipe{title: title}
		for _, block := range consoleBlock.FindAllStringSubmatch(section, -1) {
			r.steps = append(r.steps, parseSteps(block[1])...)
		}
		require.NotEmpty(t, r.steps, "the recipe %q has no console block", title)
		recipes = append(recipes, r)
	}
	return recipes
}

func parseSteps(block string) (steps []recipeStep) {
	for _, text := range strings.Split("\n"+block, "\n$ ")[1:] {
		var step recipeStep
		for line := range strings.Lines(strings.TrimSuffix(text, "\n") + "\n") {
			if step.command == "" || strings.HasSuffix(step.command, "\\\n") {
				step.command += line
			} else {
				step.output += line
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// TestRecipes gives each command of the page to a shell. The recipes share a node, so
// each needs topics and groups of its own.
func TestRecipes(t *testing.T) {
	t.Parallel()
	node := rig.Start(t, rig.Options{Nodes: 1}).Nodes[0]
	binary, err := rig.Binary()
	require.NoError(t, err)
	path := t.TempDir()
	require.NoError(t, os.Symlink(binary, filepath.Join(path, "tminus")))
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(endpoint.Close)
	// The page has the addresses of "tminus dev", and that of a webhook's endpoint.
	addresses := strings.NewReplacer("localhost:9879", strings.TrimPrefix(node.URL(""), "http://"), "http://localhost:8080", endpoint.URL)

	for _, r := range readRecipes(t) {
		t.Run(r.title, func(t *testing.T) {
			t.Parallel()
			for _, step := range r.steps {
				shell := newCommand(t, "sh", "-c", addresses.Replace(step.command))
				shell.Env = append(shell.Env, "TMINUS_SERVER="+node.Addr(), "PATH="+path+string(os.PathListSeparator)+os.Getenv("PATH"))
				shell.Stderr = shell.Stdout
				want := strings.ReplaceAll(regexp.QuoteMeta(step.output), `\.\.\.`, ".*")
				require.Regexp(t, `\A`+want+`\z`, shell.ends(0), step.command)
			}
		})
	}
}
