package release

import (
	"strings"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// A fixture is a folder of two files: its contents, and an archive.
const (
	contentsFile = "contents.json"

	// tarFile has a backup, or a data directory for each node under the node's name.
	// It keeps the hard links between a node's snapshot and its working state.
	tarFile    = "data.tar.gz"
	backupFile = "backup"

	// zipFile has the data directory of a single node.
	zipFile = "data.zip"
)

// contents is what the writer of a fixture was promised. It comes from the
// requests and their acknowledgements, never from reading the data back.
type contents struct {
	WrittenBy string    `json:",omitzero"` // as "tminus version" says
	WrittenAt time.Time // after the last request
	Archive   string    // tarFile or zipFile
	Nodes     int
	Backup    bool `json:",omitzero"`

	Settings      []client.Setting
	Topics        []topic
	DeletedTopics []topic
	Users         []transport.User // by name, and the first is an admin; their secrets guard nothing else
}

// topic is a topic, and the one group that reads it.
type topic struct {
	Name     string
	Group    string
	Offsets  []int64 // that the group consumes next, for each queue
	Messages []*message
}

// start returns the lowest offset that a queue still has.
func (to *topic) start(queue int) (offset int64) {
	for _, m := range to.Messages {
		if m.Trimmed && m.Queue == queue {
			offset++
		}
	}
	return offset
}

// end returns the offset that a queue gives out next.
func (to *topic) end(queue int) (offset int64) {
	for _, m := range to.Messages {
		if m.State == transport.StateDelivered && m.Queue == queue {
			offset++
		}
	}
	return offset
}

// message is found by its key, from which its body, tag and property follow.
type message struct {
	Key      string
	Repeats  int // of the key, in the body
	ID       string
	OffsetID string
	State    transport.State
	Level    int       `json:",omitzero"`
	Due      time.Time `json:",omitzero"`
	Queue    int
	Offset   int64 // once it is delivered
	Trimmed  bool  `json:",omitzero"` // retention has deleted it

	// What the group has made of it, once it is delivered.
	Fate     transport.Fate `json:",omitzero"`
	Failures int            `json:",omitzero"`
}

func (m *message) body() []byte  { return []byte(strings.Repeat(m.Key+";", m.Repeats)) }
func (m *message) tag() string   { return "tag-" + m.Key }
func (m *message) label() string { return "label-" + m.Key }

const (
	labelProperty = "label"
	producerGroup = "checkout"
)

func credentialsOf(user transport.User) remoting.Credentials {
	return remoting.Credentials{User: user.Name, Secret: user.Secret}
}
