package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

func newVerifyCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check a backup, or a stopped node's data directory",
		Long: `Check every byte of a backup or, without FILE, of what a stopped node relies on: its
Raft log, and the index and commit log of its snapshot. Exits with 1, naming the
file, if any is damaged.

A backup is checked by restoring it into a temporary directory, so $TMPDIR needs
room for it. If FILE is -, it comes from standard input.`,
		Example: `  tminus verify orders.backup
  tminus verify --data /var/lib/tminus`,
		Args: takes("[FILE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return verifyBackup(cmd, args[0])
			}
			s, err := raftnode.Verify(dir)
			if err != nil {
				return err
			}
			return confirm(cmd, dataDirOf(dir, s), "%s is sound: node %s of cluster %q, last entry in term %d at index %d",
				dir, s.NodeID, s.ClusterID, s.LastTerm, s.LastIndex)
		},
	}
	addDataFlag(cmd, &dir)
	addJSONFlag(cmd)
	return cmd
}

// soundBackup is the output of "tminus verify FILE".
type soundBackup struct {
	File    string           `json:"file"`
	Overdue transport.Bucket `json:"overdue"`
}

func verifyBackup(cmd *cobra.Command, file string) error {
	if cmd.Flag("data").Changed {
		return usagef("give either a backup FILE or --data, not both")
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return usagef("%s is a directory; give a data directory as --data", file)
	}
	dir, err := os.MkdirTemp("", "tminus-verify-")
	if err != nil {
		return err
	}
	s, err := restoreFrom(file, dir)
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return fmt.Errorf("verify %s: %w", file, err)
	}
	return confirm(cmd, soundBackup{file, s.Overdue}, "%s is a sound backup; overdue messages: %s", file, s.Overdue.CountText())
}
