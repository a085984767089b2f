package fsm

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// control is what the Raft group has agreed about itself.
type control struct {
	formedAs    string    // the cluster id at the last Form
	values      []Setting // those in force; the rest have their defaults
	fileValues  []Setting // as the configuration file last had them
	retired     []string  // node ids
	brokerState BrokerState
}

func (g *control) code(c *codec.Codec) {
	codec.Text(c, &g.formedAs)
	codec.List(c, &g.values, codeSetting)
	codec.List(c, &g.fileValues, codeSetting)
	codec.List(c, &g.retired, codec.Text)
	g.brokerState.code(c)
}

func (b *batch) saveControl() {
	b.put(newKey(spaceControl), b.control.code)
	b.wake(metadataSubject)
}

// Form marks the moment when the group first has all the voters that it
// expects. A group that is restored from a backup forms again, under its new
// cluster id; only the very first Form seeds the settings from the file.
type Form struct {
	ClusterID string
	Settings  []Setting
}

func (*Form) kind() kind       { return kindForm }
func (f *Form) since() Version { return sinceOf(f.Settings...) }

func (f *Form) code(c *codec.Codec) {
	codec.Text(c, &f.ClusterID)
	codec.List(c, &f.Settings, codeSetting)
}

func (f *Form) apply(b *batch) Result {
	if b.formedAs == "" {
		if result := (&Configure{Settings: f.Settings, FromFile: true}).apply(b); result.Err != nil {
			return result
		}
	}
	b.formedAs = f.ClusterID
	b.saveControl()
	return Result{}
}

// FormedAs returns the cluster id of the last [Form], or "" before the first.
func (v *View) FormedAs() string {
	return v.own.formedAs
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

func (s *Configure) code(c *codec.Codec) {
	codec.List(c, &s.Settings, codeSetting)
	codec.Bool(c, &s.FromFile)
}

func (s *Configure) apply(b *batch) Result {
	var changes []Setting
	for _, setting := range s.Settings {
		canonical, err := ParseSetting(setting.Name, setting.Value)
		if err != nil {
			return Result{Err: err}
		}
		changes = append(changes, canonical)
	}
	b.values = overlay(b.values, changes)
	if s.FromFile {
		b.fileValues = overlay(b.fileValues, changes)
	}
	parsed, err := parseSettings(b.values)
	b.settings = parsed
	b.ok(err)
	b.saveControl()
	return Result{}
}

// Settings returns every setting as it is in force, and as the configuration
// file last had it.
func (v *View) Settings() (inForce, lastFile []Setting) {
	return overlay(DefaultSettings(), v.own.values), overlay(DefaultSettings(), v.own.fileValues)
}

// Retire records that a node was removed on purpose, so that it is not taken
// back in merely because it is still running.
type Retire struct {
	NodeID string
}

func (*Retire) kind() kind            { return kindRetire }
func (r *Retire) code(c *codec.Codec) { codec.Text(c, &r.NodeID) }

func (r *Retire) apply(b *batch) Result {
	if !slices.Contains(b.retired, r.NodeID) {
		b.retired = append(b.retired, r.NodeID)
		b.saveControl()
	}
	return Result{}
}

// Retired reports whether a [Retire] has named the node.
func (v *View) Retired(nodeID string) bool {
	return slices.Contains(v.own.retired, nodeID)
}
