package cluster

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
)

// agreedEdits returns the settings that differ from the last file's, and that
// every voter's file now has. Comparing with the last file, not with the values
// in force, is what keeps a restart from undoing "tminus config set".
func agreedEdits(lastFile []command.Setting, voters []report) []command.Setting {
	var edits []command.Setting
	for _, setting := range voters[0].FileSettings {
		dissents := func(r report) bool { return !slices.Contains(r.FileSettings, setting) }
		if !slices.Contains(lastFile, setting) && !slices.ContainsFunc(voters, dissents) {
			edits = append(edits, setting)
		}
	}
	return edits
}

func (n *Node) checkFileSettings() error {
	_, lastFile := n.raft.State().View().Settings()
	for _, setting := range n.config.FileSettings {
		if n.formed() && !slices.Contains(lastFile, setting) {
			return fmt.Errorf("this node's file has %s=%s, which is not in force: it is adopted once every voter runs with a file that agrees",
				setting.Name, setting.Value)
		}
	}
	return nil
}
