package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The Makefile sets these through the linker. The go command's own stamp is not
// enough for a release: it is silently absent under -buildvcs=false, and in a
// copy of the source that has no history.
var linkedVersion, linkedCommit string

// release says what a binary was built from.
type release struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"` // ends in -dirty if files had been changed since
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (r release) String() string {
	return fmt.Sprintf("tminus %s, commit %s, built with %s for %s", r.Version, r.Commit, r.Go, r.Platform)
}

// name is the version or, for a build that has none, the start of its commit.
func (r release) name() string {
	if r.Version == "dev" && r.Commit != "unknown" {
		return fmt.Sprintf("dev-%.7s", r.Commit)
	}
	return r.Version
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show the version and the commit that this program was built from",
		Example: `  tminus version
  tminus version --json`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := thisRelease()
			return confirm(cmd, r, "%s", r)
		},
	}
	addJSONFlag(cmd)
	return cmd
}

func thisRelease() release {
	version, commit := goStamp()
	return release{
		Version:  cmp.Or(linkedVersion, version, "dev"),
		Commit:   cmp.Or(linkedCommit, commit, "unknown"),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

// goStamp returns what the go command recorded, which is all that a binary from
// "go install" has. Either may be empty.
func goStamp() (version, commit string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "", ""
	}
	if info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	settings := make(map[string]string)
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	commit = settings["vcs.revision"]
	if commit != "" && settings["vcs.modified"] == "true" {
		commit += "-dirty"
	}
	return version, commit
}
