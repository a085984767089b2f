package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

// The commands here work on the data directory of a node that is not running.

// dataDir is what these commands say of a data directory.
type dataDir struct {
	Dir       string `json:"dir"`
	NodeID    string `json:"nodeId"`
	ClusterID string `json:"clusterId"`
	LastTerm  uint64 `json:"lastTerm"`
	LastIndex uint64 `json:"lastIndex"`
}

func dataDirOf(dir string, s raftnode.Summary) dataDir {
	return dataDir{dir, s.NodeID, s.ClusterID, s.LastTerm, s.LastIndex}
}

func describeNewCluster(p *page, d dataDir) {
	p.line("%s is the first node of the new cluster %s.", d.Dir, d.ClusterID)
	p.line("Start it with its usual command line, and the others with empty data directories.")
}

// restored is what "tminus restore" says.
type restored struct {
	dataDir
	Overdue transport.Bucket `json:"overdue"`
}

func describeRestored(p *page, r restored) {
	describeNewCluster(p, r.dataDir)
	p.line("Releases are held; overdue messages: %s. The old cluster may have delivered or cancelled them.", r.Overdue.CountText())
	p.line("Cancel those that must not fire again, then run: tminus resume")
}

func newRestoreCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make the first node of a new cluster from a backup",
		Long: `Check a backup and make a new data directory from it. If FILE is -, the backup comes
from standard input.

The new cluster has all that was pending at the backup, even if the old one went on
to deliver or cancel it. So it releases nothing until "tminus resume" is run.`,
		Example: "  tminus restore --data /var/lib/tminus orders.backup",
		Args:    takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := restoreFrom(args[0], dir)
			if err != nil {
				return fmt.Errorf("restore %s: %w", args[0], err)
			}
			return show(cmd, restored{dataDirOf(dir, s), s.Overdue}, describeRestored)
		},
	}
	addDataFlag(cmd, &dir)
	addJSONFlag(cmd)
	return cmd
}

func restoreFrom(file, dir string) (raftnode.Summary, error) {
	if file == standardStream {
		if isTerminal(os.Stdin) {
			return raftnode.Summary{}, usagef("standard input is a terminal; pipe a backup into it, or name a file")
		}
		return raftnode.Restore(dir, os.Stdin)
	}
	backup, err := os.Open(file)
	if err != nil {
		return raftnode.Summary{}, err
	}
	s, err := raftnode.Restore(dir, backup)
	return s, errors.Join(err, backup.Close())
}

func newRecoverCommand() *cobra.Command {
	var dir string
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Make a survivor the first node of a new cluster, after the majority is lost",
		Long: `Make a stopped node the only member of a new cluster, with all that it has.

Use it only if a majority of the nodes is gone for good. What only they had is
lost, even if it was acknowledged. Of several survivors, choose the one for which
"tminus verify" shows the highest term, and then the highest index.`,
		Example: "  tminus recover --data /var/lib/tminus --majority-lost",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !confirmed {
				return usagef("this cuts the node off from its cluster for good; confirm with --majority-lost")
			}
			s, err := raftnode.Recover(dir)
			if err != nil {
				return err
			}
			return show(cmd, dataDirOf(dir, s), describeNewCluster)
		},
	}
	addDataFlag(cmd, &dir)
	addJSONFlag(cmd)
	cmd.Flags().BoolVar(&confirmed, "majority-lost", false, "confirm that the other nodes will not come back")
	return cmd
}
