package snapstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

const (
	manifestName = "manifest.json"

	// manifestVersion is what this release writes. It reads every earlier one
	// too, since a backup may be kept for ever.
	manifestVersion = 2
)

// Manifest describes a snapshot.
type Manifest struct {
	// Index and Term name the last Raft entry that the snapshot stands for.
	// The checkpoint may be further on; Apply skips what it has applied.
	Index              uint64             `json:"index"`
	Term               uint64             `json:"term"`
	Configuration      raft.Configuration `json:"configuration"`
	ConfigurationIndex uint64             `json:"configurationIndex"`

	Checkpoint *fsm.Checkpoint `json:"checkpoint"`
}

type envelope struct {
	Version  int             `json:"version"`
	Checksum uint32          `json:"checksum"`
	Snapshot json.RawMessage `json:"snapshot"`
}

func (m *Manifest) encode() ([]byte, error) {
	content, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{manifestVersion, crc32.ChecksumIEEE(content), content})
}

// decodeManifest reads the manifest of a snapshot whose files are in dir.
func decodeManifest(encoded []byte, dir string) (m Manifest, err error) {
	var e envelope
	if err := json.Unmarshal(encoded, &e); err != nil {
		return m, err
	}
	if e.Version > manifestVersion {
		return m, fmt.Errorf("it has format version %d, and this release reads 1 to %d: %w", e.Version, manifestVersion, command.ErrNewerVersion)
	}
	if e.Version < 1 || crc32.ChecksumIEEE(e.Snapshot) != e.Checksum {
		return m, errors.New("it fails its checksum")
	}
	m.Checkpoint = &fsm.Checkpoint{Dir: dir}
	if err := json.Unmarshal(e.Snapshot, &m); err != nil {
		return m, err
	}
	if m.Checkpoint == nil {
		return m, errors.New("it lists no files")
	}
	for _, f := range m.Checkpoint.Files {
		if !filepath.IsLocal(f.Name) {
			return m, fmt.Errorf("it names the file %q, which is outside the snapshot", f.Name)
		}
	}
	return m, nil
}
