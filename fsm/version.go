package fsm

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Version names one set of rules for Apply. An entry carries the version under
// which it was written, and applies by those rules in every later release. So any
// change to what Apply accepts or writes, a limit or a name rule too, needs a new
// version, and a test of the batch's version where the rules part.
type Version int

const (
	version1 Version = 1 + iota
	version2

	// LowestVersion and HighestVersion bound the versions that this release can
	// write. It applies the entries of all up to the highest.
	LowestVersion  = version2
	HighestVersion = version2
)

var (
	// ErrNeedsUpgrade refuses a command that the active version does not have.
	ErrNeedsUpgrade = errors.New("the cluster has to be upgraded first")

	// ErrNewerVersion says that this release cannot apply an entry, or open a
	// checkpoint. The data is sound.
	ErrNewerVersion = errors.New("a newer release of tminus wrote it; run that one")
)

func checkSupported(v Version) error {
	if v > HighestVersion {
		return fmt.Errorf("it has version %d, and this release supports up to %d: %w", v, HighestVersion, ErrNewerVersion)
	}
	return nil
}

// versioned is a command that version 1 may not have.
type versioned interface {
	since() Version
}

// Admits says why a command cannot be written under this version, if it cannot.
func (v Version) Admits(command Command) error {
	if c, ok := command.(versioned); ok && c.since() > v {
		return fmt.Errorf("%w: this needs version %d, and version %d is active; tminus status says what holds it back",
			ErrNeedsUpgrade, c.since(), v)
	}
	return nil
}

// Version returns the active version, which new entries are written under.
//
// Version 1 has no [RaiseVersion]. Its state is taken to be at the lowest version,
// and gets there with the first entry that is written so.
func (s *State) Version() Version { return max(s.View().own.active, LowestVersion) }

// RaiseVersion makes a higher version the active one, from the next entry. The
// leader proposes it only when every member supports that version.
type RaiseVersion struct {
	To Version
}

func (*RaiseVersion) kind() kind     { return kindRaiseVersion }
func (*RaiseVersion) since() Version { return version2 }

func (r *RaiseVersion) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.IntField(f, 1, &r.To) })
}

func (r *RaiseVersion) apply(b *batch) Result {
	if limit := b.settings.maxVersion; limit != 0 && r.To > limit {
		return Result{Err: fmt.Errorf("%w: maxActiveVersion holds the cluster at version %d", ErrForbidden, limit)}
	}
	if b.ok(checkSupported(r.To)) {
		b.active = max(b.active, r.To)
	}
	return Result{}
}

// VersionLimit returns the version at which an operator holds the cluster, or 0.
func (v *View) VersionLimit() Version {
	return v.own.settings.maxVersion
}
