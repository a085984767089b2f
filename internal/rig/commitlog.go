package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Fingerprint stands for the bytes of a commit log, and for how they are cut
// into files. Two replicas are identical if their fingerprints are equal.
type Fingerprint struct {
	Segments int    `json:"segments"`
	Bytes    int64  `json:"bytes"`
	SHA256   string `json:"sha256"`
}

// Fingerprint reads the node's commit log from its disk. Nothing may be
// appending to it.
func (n *Node) Fingerprint() (Fingerprint, error) { return n.FingerprintFrom(0) }

// FingerprintFrom leaves out the segments before a position. Replicas agree on
// what retention has trimmed, but each removes the files in its own time.
func (n *Node) FingerprintFrom(position int64) (Fingerprint, error) {
	paths, err := filepath.Glob(filepath.Join(n.DataDir, "state", "commitlog", "*.log"))
	if err != nil {
		return Fingerprint{}, err
	}
	var f Fingerprint
	hash := sha256.New()
	for _, path := range paths {
		if filepath.Base(path) < fmt.Sprintf("%020d", position) {
			continue
		}
		segment, err := os.ReadFile(path)
		if err != nil {
			return Fingerprint{}, err
		}
		// A restart may leave an empty segment where a peer has yet to make one.
		if len(segment) > 0 {
			hash.Write([]byte(filepath.Base(path)))
			hash.Write(segment)
			f.Segments++
			f.Bytes += int64(len(segment))
		}
	}
	f.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	return f, nil
}
