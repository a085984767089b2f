package store

import (
	"encoding/binary"
)

// The index is one sorted map. A key's first byte says what it is; numbers are
// big-endian and strings carry their length, so that keys sort by their parts.
const (
	SpaceProgress = 'a' // -> Progress
	SpaceControl  = 'b' // -> Control
	SpaceTopic    = 'c' // name -> Topic
	SpaceBounds   = 'd' // topic id, queue -> QueueBounds
	SpaceTally    = 'e' // level -> Tally

	SpaceGroup        = 'A' // group -> LagAllowance; for every group that exists
	SpaceGroupTopic   = 'B' // group, topic id; from its first commit on the topic
	SpaceReset        = 'C' // group, topic id, queue -> resetMark
	SpaceGroupOff     = 'D' // group -> the reason; while it is switched off
	SpaceSubscription = 'E' // group, topic -> the Join that last subscribed to it
	SpaceTraffic      = 'F' // -> traffic
	SpaceRewound      = 'G' // group, topic id, queue -> the lowest offset that it was reset to

	SpaceMember  = 'f' // group, client id -> Join
	SpaceStart   = 'g' // group, topic -> the position from which the group reads, if it wants only new messages
	SpaceOffset  = 'h' // topic id, queue, group -> the next offset to consume
	SpaceLock    = 'i' // group, topic id, queue -> queueLock
	SpaceReceipt = 'j' // period, command kind, topic, idempotency key -> Receipt, AmendResult or pastGrant

	SpaceVersion      = 'V' // -> VersionState
	SpaceTopicOptions = 'T' // topic id -> TopicOptions
	SpaceKeptBytes    = 'K' // a segment's base -> the bytes of its kept records, if any
	SpaceDropCount    = 'H' // group -> how many messages were dropped while it waited for them
	SpaceEnds         = 'I' // a deleted topic's name -> QueueEnds

	SpacePolicy      = 'M' // group -> Policy, if one was set
	SpacePopMode     = 'N' // group, topic; while its consumers are told to receive it
	SpaceCursor      = 'O' // topic id, group, queue -> Cursor
	SpaceLease       = 'P' // topic id, group, queue, offset -> Lease
	SpaceDeadline    = 'Q' // topic id, group, queue, origin, deadline, offset; for each lease but a last attempt
	SpaceLastAttempt = 'R' // deadline, topic id, group, queue, offset; for each of those

	SpaceWebhook = 'W' // group -> the PutWebhook that set it

	SpaceTopicTally = '6' // topic id -> TopicTally
	SpaceHistory    = '7' // group, topic -> history
	SpaceOffsetTime = '8' // topic id, queue, group -> an offset at which a message waited, and when the group got there

	SpaceBulkChange = 'J' // topic id, change id -> BulkChange; while it runs
	SpaceBulkMoved  = 'S' // topic id, change id, id; for each message that such a change has moved

	SpaceSchedule        = '1' // name -> Schedule
	SpaceTemplate        = '2' // a schedule's name -> Template
	SpaceScheduleDue     = '3' // next time, name; unless it is paused, blocked or finished
	SpaceScheduleBlocked = '4' // topic, name; while it is blocked
	SpaceScheduleTotals  = '5' // -> ScheduleTotals

	SpaceImportMark     = '<' // topic id, log -> importMark
	SpaceImportArrivals = '>' // topic id, fingerprint -> arrivals

	SpaceUser   = 'U' // name -> transport.User
	SpaceAccess = 'L' // -> Access, less what the users themselves say

	SpaceUserStamp = '@' // name -> UserStamp; also for each user that was removed

	SpaceRecord = 'k' // position -> a run of locations
	SpaceSlot   = 'l' // topic id, queue, offset -> a run of slots
	SpaceKey    = 'm' // topic id, business or undelayed unique key, store time, position -> location

	SpaceDelayed    = 'n' // id -> Delayed
	SpaceDue        = 'o' // topic id, stage, due time, id -> location; while pending
	SpaceCheck      = 'p' // time of the next check, id; while a half message
	SpaceUnique     = 'q' // topic id, unique key, id; for as long as the delayed entry
	SpacePendingKey = 'r' // topic id, business key, id; while pending
	SpaceLastEnded  = 's' // topic id, business key -> the id that last ended with it
	SpaceCancelled  = 'y' // topic id, business key, id; from its cancellation, for as long as the delayed entry
	SpaceReleased   = 't' // level, topic id, due time, id -> releaseRun

	SpaceKept    = 'u' // position -> location; for each record that the sweep has kept
	SpaceMoved   = 'v' // a kept message's first position -> the location of its copy
	SpaceResent  = 'w' // topic id, queue, offset -> when that dead letter was sent again
	SpaceDropped = 'x' // topic id, id or business key, position -> the location of a drop record
)

// Key builds an index key. Each method returns a new key, so one can serve as
// the prefix of many.
type Key []byte

// NewKey returns the prefix of all keys in a space.
func NewKey(space byte) Key { return Key{space} }

// TopicPrefix returns the prefix of a topic's keys in a space.
func TopicPrefix(space byte, id TopicID) Key { return Draft(space, 4).AddTopic(id) }

// Grown returns a copy with room for n more bytes.
func (k Key) Grown(n int) Key { return append(make(Key, 0, len(k)+n), k...) }

// Uint32 appends a number.
func (k Key) Uint32(n uint32) Key { return binary.BigEndian.AppendUint32(k.Grown(4), n) }

// Int64 appends a number that is not negative.
func (k Key) Int64(n int64) Key { return k.Grown(8).Add(n) }

// Text appends a string.
func (k Key) Text(s string) Key { return k.Grown(len(s) + 3).addText(s) }

// Queue appends a topic id and a queue.
func (k Key) Queue(q QueueRef) Key { return k.Int64(int64(q.Topic)<<32 | int64(q.ID)) }

// Draft returns a key with room for so many more bytes. The Add methods extend
// it in place, so that the keys of every message take one allocation each.
func Draft(space byte, size int) Key { return append(make(Key, 0, 1+size), space) }

// Add is [Key.Int64] in place.
func (k Key) Add(n int64) Key { return binary.BigEndian.AppendUint64(k, uint64(n)) }

// AddTopic appends a topic id in place.
func (k Key) AddTopic(id TopicID) Key { return k.addUint32(uint32(id)) }
func (k Key) addUint32(n uint32) Key  { return binary.BigEndian.AppendUint32(k, n) }
func (k Key) addText(s string) Key    { return append(binary.AppendUvarint(k, uint64(len(s))), s...) }

// End returns the least key above all that start with k.
func (k Key) End() Key {
	end := k.Grown(0)
	for end[len(end)-1] == 0xFF { // a space byte never is
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

// Uint32At returns the number that starts at byte i.
func (k Key) Uint32At(i int) uint32 { return binary.BigEndian.Uint32(k[i:]) }

// Int64At returns the number that starts at byte i.
func (k Key) Int64At(i int) int64 { return int64(binary.BigEndian.Uint64(k[i:])) }

// WordKey returns a [Draft] of the keys under which a topic lists a unique key or a
// business key.
func WordKey(space byte, topic TopicID, word string) Key {
	return Draft(space, len(word)+23).AddTopic(topic).addText(word)
}

// TextAt returns the string that starts at a key's byte i.
func TextAt(k Key, i int) string {
	length, size := binary.Uvarint(k[i:])
	return string(k[i+size:][:length])
}

// GroupKey returns the prefix of a consumer group's keys in a space.
func GroupKey(space byte, group string) Key { return NewKey(space).Text(group) }
