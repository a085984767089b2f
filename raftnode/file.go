package raftnode

import (
	"bytes"

	"github.com/tminusmq/tminus/raftnode/internal/durable"
)

// ReplaceFile writes a small file that a node's owner keeps in the data directory.
// After a power loss it is whole, old or new.
func ReplaceFile(name string, content []byte) error {
	draft := name + ".tmp"
	if err := durable.Create(draft, bytes.NewReader(content)); err != nil {
		return err
	}
	return durable.Rename(draft, name)
}
