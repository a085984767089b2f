package command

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

// The versions, and the range of them that this release writes.
const (
	Version1 Version = 1 + iota
	Version2

	// LowestVersion and HighestVersion bound the versions that this release can
	// write. It applies the entries of all up to the highest.
	LowestVersion  = Version2
	HighestVersion = Version2
)

var (
	// ErrNeedsUpgrade refuses a command that the active version does not have.
	ErrNeedsUpgrade = errors.New("the cluster has to be upgraded first")

	// ErrNewerVersion says that this release cannot apply an entry, or open a
	// checkpoint. The data is sound.
	ErrNewerVersion = errors.New("a newer release of tminus wrote it; run that one")
)

// CheckSupported returns [ErrNewerVersion] for a version that this release cannot apply.
func CheckSupported(v Version) error {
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
func (v Version) Admits(cmd Command) error {
	if c, ok := cmd.(versioned); ok && c.since() > v {
		return fmt.Errorf("%w: this needs version %d, and version %d is active; tminus status says what holds it back",
			ErrNeedsUpgrade, c.since(), v)
	}
	return nil
}

// RaiseVersion makes a higher version the active one, from the next entry. The
// leader proposes it only when every member supports that version.
type RaiseVersion struct {
	To Version
}

func (*RaiseVersion) kind() kind     { return kindRaiseVersion }
func (*RaiseVersion) since() Version { return Version2 }

func (r *RaiseVersion) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.IntField(f, 1, &r.To) })
}
