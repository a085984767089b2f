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

	BulkChangesSubject = Subject{ID: -6} // which of them are running
	SchedulesSubject   = Subject{ID: -7} // recurring schedules
)

// TopicSubject changes when any queue of a topic grows.
func TopicSubject(topic string) Subject { return Subject{Topic: topic, ID: -4} }

// LeasesSubject changes when a group may be able to lease more, other than by a
// new message or the passing of time.
func LeasesSubject(group string) Subject { return Subject{Topic: group, ID: -5} }
