package store

import (
	"github.com/tminusmq/tminus/fsm/command"
)

// Subject is something that a goroutine can wait on: a queue, or one of these.
type Subject command.QueueID

// The subjects that are no queue.
var (
	MetadataSubject = Subject{ID: -1} // topics, members and settings
	TimersSubject   = Subject{ID: -2} // the earliest timer of any topic
	UsersSubject    = Subject{ID: -3} // users and the lock
)
