package transport

// Perm is what a topic allows.
type Perm int32

// The permissions of a topic.
const (
	PermTemplate Perm = 1
	PermWrite    Perm = 2
	PermRead     Perm = 4
)
