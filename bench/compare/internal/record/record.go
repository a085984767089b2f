// Package record keeps what was measured, as JSON files in one directory, so
// that one system can be measured again and the report written anew.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
)

// The names of the records that are not a system's.
const (
	GrowthName = "growth"
	SteadyName = "steady"
)

// Setting is what all records start with.
type Setting struct {
	Taken   time.Time    `json:"taken"`
	Version string       `json:"version"`
	Machine host.Machine `json:"machine"`
}

// System is one system's part of the comparison.
type System struct {
	Setting
	Disk     host.Disk     `json:"disk"`          // just before its heat
	Duration time.Duration `json:"durationNanos"` // of each workload
	Rounds   []Round       `json:"rounds"`
	Paired   []Round       `json:"paired,omitempty"` // tminus's turns in the same rounds
}

// Round is one run of each workload.
type Round struct {
	Results  []load.Result `json:"results"`
	Failures []string      `json:"failures,omitempty"` // of the workloads that did not pass
	Memory   []host.Memory `json:"memory"`             // as in [system.Cluster.PIDs]
	Leader   *int          `json:"leader,omitempty"`   // an index in Memory
}

// Growth is what tminus costs as it holds more.
type Growth struct {
	Setting
	Stages []Stage `json:"stages"`
}

// Stage is one probe of a cluster that holds so much.
type Stage struct {
	StoredBytes    int64         `json:"storedBytes"` // by each node, before the probe
	Topics         int           `json:"topics"`
	Probe          load.Result   `json:"probe"`
	Snapshots      []Span        `json:"snapshots"` // of all nodes, during the probe
	Memory         []host.Memory `json:"memory"`
	RestartSeconds float64       `json:"restartSeconds"`
}

// Steady is a long run of tminus at a fixed rate.
type Steady struct {
	Setting
	Result          load.Result   `json:"result"`
	Snapshots       []Span        `json:"snapshots"` // of all nodes
	Retention       []Span        `json:"retention"` // when it removed messages
	PeakStoredBytes int64         `json:"peakStoredBytes"`
	Memory          []host.Memory `json:"memory"`
}

// Span is a time during which something went on.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// All is the records of one directory. Those that it lacks are absent or nil.
type All struct {
	Systems map[system.Name]*System
	Growth  *Growth
	Steady  *Steady
}

// Save writes a record, in place of any of that name.
func Save[T System | Growth | Steady](dir, name string, r T) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+".json"), text, 0o600)
}

// Load reads all records.
func Load(dir string) (All, error) {
	all := All{Systems: make(map[system.Name]*System)}
	for _, s := range system.All {
		if r, err := read[System](dir, string(s.Name)); err != nil {
			return All{}, err
		} else if r != nil {
			all.Systems[s.Name] = r
		}
	}
	var growthErr, steadyErr error
	all.Growth, growthErr = read[Growth](dir, GrowthName)
	all.Steady, steadyErr = read[Steady](dir, SteadyName)
	return all, errors.Join(growthErr, steadyErr)
}

func read[T System | Growth | Steady](dir, name string) (*T, error) {
	path := filepath.Join(dir, name+".json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := new(T)
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("read %s: %w; remove it, or measure again", path, err)
	}
	return r, nil
}
