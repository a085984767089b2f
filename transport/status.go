package transport

import "time"

// Status answers [remoting.RequestStatus]. It is the view of the node that was asked,
// which answers even when there is no leader.
type Status struct {
	NodeID    string `json:"nodeId"`
	ClusterID string `json:"clusterId"` // empty until the node is in a group
	LeaderID  string `json:"leaderId"`  // empty when no leader is known

	BrokerName string         `json:"brokerName"` // of this node's group
	Brokers    []BrokerStatus `json:"brokers"`    // all groups of the cluster, by name

	// Ready says that the group has formed and has a leader, so sends work.
	Ready bool `json:"ready"`

	// Version is the active one, and VersionLimit where maxActiveVersion holds it, or 0.
	Version      int `json:"version"`
	VersionLimit int `json:"versionLimit"`

	// ReleasesHeld says that the cluster was restored, and waits for [remoting.RequestResume].
	ReleasesHeld bool `json:"releasesHeld"`

	// Limited says that the caller may not monitor. The backlogs are then those of its
	// own topics and groups, and the bytes of the commit log are left at 0.
	Limited bool `json:"limited"`

	AppliedIndex   uint64 `json:"appliedIndex"`
	CommitLogBytes int64  `json:"commitLogBytes"` // all that was ever appended
	TrimmedBytes   int64  `json:"trimmedBytes"`   // how much of that retention has removed
	SweptBytes     int64  `json:"sweptBytes"`     // how much it has looked at; of that it keeps what is waited for

	Nodes  []NodeStatus  `json:"nodes"`
	Levels []LevelStatus `json:"levels"`

	// Timers counts the delayed messages that are not in a level's queue: those
	// with a free due time, those that were moved, and half messages.
	Timers Backlog `json:"timers"`

	// Unread has the largest backlogs, the largest first. Only a leader knows them.
	Unread []Unread `json:"unread"`

	// Warnings are what an operator should look into, in words.
	Warnings []string `json:"warnings"`
}

// Role is a node's part in its Raft group.
type Role string

// The roles of a node.
const (
	RoleLeader   Role = "leader"
	RoleFollower Role = "follower"
	RoleLearner  Role = "learner" // has no vote yet
)

// NodeStatus describes one member of the Raft group.
type NodeStatus struct {
	ID           string `json:"id"`
	Broker       string `json:"broker"`
	Address      string `json:"address"` // where clients reach it
	Role         Role   `json:"role"`
	Reachable    bool   `json:"reachable"`
	Draining     bool   `json:"draining"` // routes leave it out
	AppliedIndex uint64 `json:"appliedIndex"`

	// Its build, and the versions that it supports. They are known while it is reachable.
	Release        string `json:"release"`
	LowestVersion  int    `json:"lowestVersion"`
	HighestVersion int    `json:"highestVersion"`
}

// Unread is what retention keeps of a topic because a group waits for it.
type Unread struct {
	Group       string    `json:"group"`
	Topic       string    `json:"topic"`
	DeadLetters bool      `json:"deadLetters"` // they wait for an operator
	Messages    int64     `json:"messages"`
	Bytes       int64     `json:"bytes"` // estimated, for a long backlog
	Oldest      time.Time `json:"oldest"`
	Expired     bool      `json:"expired"` // the oldest is past fileReservedTime
}

// IsForgotten reports whether the group has left messages unconsumed past fileReservedTime.
func (u Unread) IsForgotten() bool { return u.Expired && !u.DeadLetters }

// LevelStatus describes one delay level.
type LevelStatus struct {
	Level int `json:"level"`
	// Delay is as messageDelayLevel spells it, or empty for a level that has
	// left the table.
	Delay string `json:"delay"`
	Backlog
}

// Backlog counts delayed messages.
type Backlog struct {
	Pending   int64     `json:"pending"`
	Delivered int64     `json:"delivered"`
	Cancelled int64     `json:"cancelled"`
	NextDue   time.Time `json:"nextDue,omitzero"`
}
