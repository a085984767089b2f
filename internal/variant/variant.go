// Package variant builds the product with changes that only tests may have.
//
// The product has no seams for tests. A change is an edit to the text of one
// source file, handed to the compiler with "go build -overlay", so the working
// tree and the release binary never contain it.
package variant

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/internal/rig"
)

// Edit replaces one piece of a source file.
type Edit struct {
	File     string // from the root of the module
	Old, New string
}

// Build builds the product with the edits, as [rig.Build] does. An edit whose
// old text is not there exactly once is an error, never a silent no-op.
func Build(name string, edits ...Edit) (path string, err error) {
	root, err := rig.ModuleRoot()
	if err != nil {
		return "", err
	}
	sources, err := apply(root, edits)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "tminus-variant-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	overlay := struct{ Replace map[string]string }{make(map[string]string)}
	for original, text := range sources {
		overlay.Replace[original] = filepath.Join(dir, strconv.Itoa(len(overlay.Replace))+".go")
		if err := os.WriteFile(overlay.Replace[original], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlayPath := filepath.Join(dir, "overlay.json")
	encoded, err := json.Marshal(overlay)
	if err := errors.Join(err, os.WriteFile(overlayPath, encoded, 0o600)); err != nil {
		return "", err
	}
	return rig.Build(name, "-overlay", overlayPath)
}

// apply returns the edited text of each file, by its absolute path.
func apply(root string, edits []Edit) (map[string]string, error) {
	sources := make(map[string]string)
	for _, edit := range edits {
		path := filepath.Join(root, edit.File)
		if _, read := sources[path]; !read {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			sources[path] = string(text)
		}
		if found := strings.Count(sources[path], edit.Old); found != 1 {
			return nil, fmt.Errorf("%s has %q %d times, not once; bring the edit up to date with the source", edit.File, edit.Old, found)
		}
		sources[path] = strings.Replace(sources[path], edit.Old, edit.New, 1)
	}
	return sources, nil
}
