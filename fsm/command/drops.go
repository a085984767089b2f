package command

// DropReason is why a message was removed that a group was waiting for.
type DropReason int

// The reasons, each of which an operator has asked for.
const (
	DroppedByMaxAge   DropReason = 1 + iota // its topic has a maximum age
	DroppedByForce                          // cleanFileForciblyEnable
	DeletedByOperator                       // it was a dead letter
)

// String says in a clause why the message went.
func (r DropReason) String() string {
	switch r {
	case DroppedByMaxAge:
		return "it passed the maximum age of its topic"
	case DroppedByForce:
		return "a disk was fuller than diskSpaceCleanForciblyRatio"
	}
	return "an operator deleted its dead letter"
}

// Drop says how a message was lost to some groups.
type Drop struct {
	Reason DropReason
	Groups []string
}

// DropCount is how many messages of a topic one command has dropped for a group.
type DropCount struct {
	Group, Topic string
	Reason       DropReason
	Messages     int
}
