package raftnode

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/tminusmq/tminus/internal/durable"
	"github.com/tminusmq/tminus/raftnode/internal/logstore"
)

// faultKind says what a start has to do about a [fault].
type faultKind string

const (
	// faultDamaged has the start check all files but the records. The working
	// state is rebuilt anyway, so damage that is only there needs no refill.
	faultDamaged faultKind = "damaged"
	// faultStuck is a damaged record that Apply needs, and no peer gave. If the peers
	// have dropped it, only a refill helps. If they are down, the start goes on with
	// the data that it has, since they may need this node for a majority.
	faultStuck faultKind = "stuck"
	// faultDiverged needs a refill, although every checksum may hold.
	faultDiverged faultKind = "diverged"
	// faultRefilling is a refill that the leader has allowed. The start finishes
	// setting the data aside.
	faultRefilling faultKind = "refilling"
)

// fault is what a node tells its next start, in faultFile.
type fault struct {
	Kind  faultKind `json:"kind"`
	Cause string    `json:"cause"`

	// Whose help to ask for. The files that say so may be the damaged ones.
	logstore.Identity
	Peers []string `json:"peers,omitempty"`
}

// record writes the fault, unless that would forget that the state has diverged.
func (f fault) record(dir string) error {
	earlier, err := readFault(dir)
	if err != nil || earlier.Kind == faultDiverged && f.Kind != faultRefilling {
		return err
	}
	encoded, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return durable.Replace(filepath.Join(dir, faultFile), bytes.NewReader(encoded))
}

// readFault returns a zero fault if there is none.
func readFault(dir string) (f fault, err error) {
	name := filepath.Join(dir, faultFile)
	encoded, err := os.ReadFile(name)
	if errors.Is(err, os.ErrNotExist) {
		return fault{}, nil
	} else if err != nil {
		return fault{}, err
	}
	if json.Unmarshal(encoded, &f) != nil {
		return fault{Kind: faultDiverged, Cause: name + " is damaged"}, nil // assume the worst
	}
	return f, nil
}

func clearFault(dir string) error {
	if err := os.Remove(filepath.Join(dir, faultFile)); err != nil {
		return err
	}
	return durable.SyncDir(dir)
}
