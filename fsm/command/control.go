package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Form marks the moment when the group first has all the voters that it
// expects. A group that is restored from a backup forms again, under its new
// cluster id; only the very first Form seeds the settings from the file.
type Form struct {
	ClusterID string
	Settings  []Setting
}

func (*Form) kind() kind       { return kindForm }
func (f *Form) since() Version { return sinceOf(f.Settings...) }

func (f *Form) Code(c *codec.Codec) {
	codec.Text(c, &f.ClusterID)
	codec.List(c, &f.Settings, CodeSetting)
}

// Configure changes settings, all of them or none. It moves no pending message.
type Configure struct {
	Settings []Setting

	// FromFile also notes the values as the configuration file's, so that the
	// same file does not override a later change.
	FromFile bool
}

func (*Configure) kind() kind       { return kindConfigure }
func (s *Configure) since() Version { return sinceOf(s.Settings...) }

func (s *Configure) Code(c *codec.Codec) {
	codec.List(c, &s.Settings, CodeSetting)
	codec.Bool(c, &s.FromFile)
}

// Retire records that a node was removed on purpose, so that it is not taken
// back in merely because it is still running.
type Retire struct {
	NodeID string
}

func (*Retire) kind() kind            { return kindRetire }
func (r *Retire) Code(c *codec.Codec) { codec.Text(c, &r.NodeID) }
