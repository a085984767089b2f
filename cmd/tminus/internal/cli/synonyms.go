package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// synonyms are the verbs that people try for one another.
var synonyms = map[string]string{"show": "get", "get": "show", "create": "add", "add": "create", "delete": "remove", "remove": "delete", "list": "ls"}

// addSynonyms makes each an alias, where no other command has that name.
func addSynonyms(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		synonym := synonyms[cmd.Name()]
		if synonym != "" && !slices.ContainsFunc(parent.Commands(), func(c *cobra.Command) bool { return c.Name() == synonym || c.HasAlias(synonym) }) {
			cmd.Aliases = append(cmd.Aliases, synonym)
		}
		addSynonyms(cmd)
	}
}
