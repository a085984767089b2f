package transport

// Settings answers [remoting.RequestSettings] with those of the cluster, and those of the
// node that was asked.
type Settings struct {
	Settings []Setting `json:"settings"`
	Warning  string    `json:"warning,omitempty"` // set if the cluster's may be out of date
}

// Setting is a value in force.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source Source `json:"source"`

	Replicated bool `json:"replicated"` // it is the cluster's, not one node's
}

// Source is where a setting's value came from.
type Source string

// The sources of a value. Each beats those before it.
const (
	SourceDefault     Source = "default"
	SourceFile        Source = "file"
	SourceEnvironment Source = "environment"
	SourceFlag        Source = "flag"
	SourceLive        Source = "live" // changed on the running cluster
)
