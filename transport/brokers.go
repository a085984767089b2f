package transport

import "time"

// BrokerMode says what part a broker name takes in the cluster.
type BrokerMode string

// The modes of a broker name.
const (
	ModeWritable BrokerMode = "writable"
	ModeReadOnly BrokerMode = "read-only" // it delivers what it has, and takes only retries
	ModeRemoved  BrokerMode = "removed"   // for good
)

// BrokerStatus is what one node knows of a broker name.
type BrokerStatus struct {
	Name string     `json:"name"`
	Mode BrokerMode `json:"mode"`
	// Up says that it has a leader, or is electing one.
	Up bool `json:"up"`
	// Waiting says that it is new and empty, and in no route until it has users.
	Waiting bool `json:"waiting,omitempty"`
	// Addresses has the leader's first. While it is down, they are the last known.
	Addresses []string `json:"addresses"`
	// Members has the address of each node of another Raft group, as of when one last
	// joined it. Unlike Addresses, it keeps those that have stopped since.
	Members []string `json:"members,omitempty"`
}

// BrokerReport counts what would be lost with a broker name.
type BrokerReport struct {
	Name string     `json:"name"`
	Mode BrokerMode `json:"mode"`
	// ClosesAt is set while it is read-only but still accepts sends, from
	// clients that have not asked for routes since.
	ClosesAt time.Time `json:"closesAt,omitzero"`

	Pending int64 `json:"pending"`
	// Unconsumed counts a message once for each consumer group that has yet to
	// commit it, or once if no group keeps offsets in its topic.
	Unconsumed  int64 `json:"unconsumed"`
	DeadLetters int64 `json:"deadLetters"`
	// Schedules counts the recurring ones, in any state. They stay until they are deleted.
	Schedules int64 `json:"schedules"`
}

// Drained reports whether it takes no sends, and no message or schedule waits in it.
// Dead letters do not wait for anything.
func (r BrokerReport) Drained() bool {
	return r.Mode != ModeWritable && r.ClosesAt.IsZero() && r.Pending == 0 && r.Unconsumed == 0 && r.Schedules == 0
}
