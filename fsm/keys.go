package fsm

import "encoding/binary"

// The index is one sorted map. A key's first byte says what it is; numbers are
// big-endian and strings carry their length, so that keys sort by their parts.
const (
	spaceProgress = 'a' // -> progress
	spaceControl  = 'b' // -> control
	spaceTopic    = 'c' // name -> topic
	spaceBounds   = 'd' // topic id, queue -> bounds
	spaceTally    = 'e' // level -> tally

	spaceGroup        = 'A' // group -> LagAllowance; for every group that exists
	spaceGroupTopic   = 'B' // group, topic id; from its first commit on the topic
	spaceReset        = 'C' // group, topic id, queue -> reset
	spaceGroupOff     = 'D' // group -> the reason; while it is switched off
	spaceSubscription = 'E' // group, topic -> the Join that last subscribed to it
	spaceTraffic      = 'F' // -> traffic
	spaceRewound      = 'G' // group, topic id, queue -> the lowest offset that it was reset to

	spaceMember  = 'f' // group, client id -> Join
	spaceStart   = 'g' // group, topic -> the position from which the group reads, if it wants only new messages
	spaceOffset  = 'h' // topic id, queue, group -> the next offset to consume
	spaceLock    = 'i' // group, topic id, queue -> lease
	spaceReceipt = 'j' // period, command kind, topic, idempotency key -> Receipt or AmendResult

	spaceVersion      = 'V' // -> versionState
	spaceTopicOptions = 'T' // topic id -> topicOptions
	spaceKeptBytes    = 'K' // a segment's base -> the bytes of its kept records, if any
	spaceDropCount    = 'H' // group -> how many messages were dropped while it waited for them
	spaceEnds         = 'I' // a deleted topic's name -> queueEnds

	spaceUser   = 'U' // name -> transport.User
	spaceAccess = 'L' // -> Access, less what the users themselves say

	spaceRecord = 'k' // position -> a run of locations
	spaceSlot   = 'l' // topic id, queue, offset -> a run of slots
	spaceKey    = 'm' // topic id, business or undelayed unique key, store time, position -> location

	spaceDelayed    = 'n' // id -> delayed
	spaceDue        = 'o' // topic id, stage, due time, id -> location; while pending
	spaceCheck      = 'p' // time of the next check, id; while a half message
	spaceUnique     = 'q' // topic id, unique key, id; for as long as the delayed entry
	spacePendingKey = 'r' // topic id, business key, id; while pending
	spaceLastEnded  = 's' // topic id, business key -> the id that last ended with it
	spaceReleased   = 't' // level, topic id, due time, id -> releaseRun

	spaceKept    = 'u' // position -> location; for each record that the sweep has kept
	spaceMoved   = 'v' // a kept message's first position -> the location of its copy
	spaceResent  = 'w' // topic id, queue, offset -> when that dead letter was sent again
	spaceDropped = 'x' // topic id, id or business key, position -> the location of a drop record
)

// key builds an index key. Each method returns a new key, so one can serve as
// the prefix of many.
type key []byte

func newKey(space byte) key { return key{space} }

func topicPrefix(space byte, id topicID) key { return draft(space, 4).addTopic(id) }

func (k key) grown(n int) key { return append(make(key, 0, len(k)+n), k...) }

func (k key) uint32(n uint32) key { return binary.BigEndian.AppendUint32(k.grown(4), n) }

// int64 is for numbers that are not negative.
func (k key) int64(n int64) key { return k.grown(8).add(n) }

func (k key) text(s string) key { return k.grown(len(s) + 3).addText(s) }

func (k key) queue(q queueRef) key { return k.int64(int64(q.topic)<<32 | int64(q.id)) }

// draft returns a key with room for so many more bytes. The add methods extend
// it in place, so that the keys of every message take one allocation each.
func draft(space byte, size int) key { return append(make(key, 0, 1+size), space) }

func (k key) add(n int64) key         { return binary.BigEndian.AppendUint64(k, uint64(n)) }
func (k key) addTopic(id topicID) key { return binary.BigEndian.AppendUint32(k, uint32(id)) }
func (k key) addText(s string) key    { return append(binary.AppendUvarint(k, uint64(len(s))), s...) }

// end returns the least key above all that start with k.
func (k key) end() key {
	end := k.grown(0)
	for end[len(end)-1] == 0xFF { // a space byte never is
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

func (k key) uint32At(i int) uint32 { return binary.BigEndian.Uint32(k[i:]) }
func (k key) int64At(i int) int64   { return int64(binary.BigEndian.Uint64(k[i:])) }
