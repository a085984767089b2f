package release

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

const (
	// farAhead is about the longest delay there is.
	farAhead = 3650 * 24 * time.Hour

	nearLevel, farLevel = 1, 2
	giveUp              = -1 // as the level of a retry

	fixtureQueues = 2

	// largeRepeats makes a body so large that no two share a segment.
	largeRepeats = 8000

	// ageGap parts the messages that retention is to remove from those that it is to keep.
	ageGap = 10 * time.Second
)

var fixtureSettings = []client.Setting{
	{Name: "messageDelayLevel", Value: "10ms 3650d"},
	{Name: "fileReservedTime", Value: "87600"},        // hours, or retention would empty the fixture
	{Name: "mappedFileSizeCommitLog", Value: "65536"}, // so that it has a closed segment
}

var fixtureUsers = []transport.User{
	{Name: "first", Secret: "not-a-secret-1", Rights: transport.Rights{Admin: true}},
	{Name: "second", Secret: "not-a-secret-2", Rights: transport.Rights{
		Send: []string{"in-*"}, Consume: []string{"in-log"}, Groups: []string{"readers-*"}, Monitor: true,
	}},
}

// history does everything twice: before it calls snapshot, and after. Nothing that
// it does afterwards causes another snapshot, so a kill leaves that in the Raft log alone.
func (w writer) history(snapshot func()) contents {
	require.NoError(w.t, w.client.PutUser(w.ctx, fixtureUsers[1]))
	require.NoError(w.t, w.client.PutUser(w.ctx, transport.User{Name: "deleted", Secret: "not-a-secret-3", Rights: fixtureUsers[1].Rights}))
	require.NoError(w.t, w.client.DeleteUser(w.ctx, "deleted"))
	require.NoError(w.t, w.client.SetConfig(w.ctx, fixtureSettings...))

	// The first trim removes a whole segment.
	trimmedEarly := w.toBeTrimmed("trimmed-in-snapshot")
	w.send(trimmedEarly, "large", largeRepeats).Fate = transport.FateWaiting
	deletedEarly := w.deleted("deleted-in-snapshot", largeRepeats)
	w.trim(trimmedEarly, time.Now())

	// The second stops within a segment, since the removal of one causes a snapshot.
	trimmedLate := w.toBeTrimmed("trimmed-in-log")
	trimBefore := time.Now().Add(ageGap / 2)
	time.Sleep(ageGap)
	resetEarly, early := w.reset("reset-in-snapshot"), w.everyKind("in-snapshot")
	cancelledLate := w.send(early, "cancelled-later", 1, client.After(farAhead))

	snapshot()

	w.cancel(early, cancelledLate)
	resetLate, late := w.reset("reset-in-log"), w.everyKind("in-log")
	w.trim(trimmedLate, trimBefore)
	deletedLate := w.deleted("deleted-in-log", 1)
	return contents{
		Settings: fixtureSettings, Users: fixtureUsers,
		Topics:        []topic{*early, *late, *trimmedEarly, *trimmedLate, *resetEarly, *resetLate},
		DeletedTopics: []topic{*deletedEarly, *deletedLate},
	}
}

// everyKind fills a new topic with a message of every kind.
func (w writer) everyKind(name string) *topic {
	to := w.createTopic(name)
	w.send(to, "plain", 1)
	w.send(to, "large", largeRepeats) // format 1 keeps an entry over 8 KiB beside raft.db, not in it
	w.awaitDelivery(to, w.send(to, "level-delivered", 1, client.Level(nearLevel)))
	w.awaitDelivery(to, w.send(to, "timer-delivered", 1, client.After(10*time.Millisecond)))
	w.fail(to, w.send(to, "retrying", 1), farLevel, transport.FateRetrying)
	w.fail(to, w.send(to, "retry-due", 1), nearLevel, transport.FateWaiting)
	w.fail(to, w.send(to, "dead", 1), giveUp, transport.FateDead)
	w.commitAll(to)
	w.send(to, "unread", 1).Fate = transport.FateWaiting

	w.sendPending(to)
	w.move(to, w.send(to, "moved", 1, client.Level(farLevel)), farAhead-2*time.Hour)
	w.cancel(to, w.send(to, "cancelled", 1, client.After(farAhead)))
	return to
}

// toBeTrimmed fills a new topic with messages that its group still waits for.
func (w writer) toBeTrimmed(name string) *topic {
	to := w.createTopic(name)
	w.fail(to, w.send(to, "dead", 1), giveUp, transport.FateDead)
	w.commitAll(to)
	w.sendPending(to)
	w.send(to, "unread-1", 1).Fate = transport.FateWaiting
	w.send(to, "unread-2", 1).Fate = transport.FateWaiting
	return to
}

// deleted fills a new topic, and deletes it.
func (w writer) deleted(name string, repeats int) *topic {
	to := w.createTopic(name)
	w.send(to, "plain", repeats)
	w.sendPending(to)
	require.NoError(w.t, w.client.DeleteTopic(w.ctx, name))
	return to
}

// reset fills a new topic, whose group consumes it and is then moved back to its start.
func (w writer) reset(name string) *topic {
	to := w.createTopic(name)
	w.send(to, "again-1", 1).Fate = transport.FateWaiting
	w.send(to, "again-2", 1).Fate = transport.FateWaiting
	w.commitAll(to)
	require.NoError(w.t, w.client.ResetGroup(w.ctx, to.Group, name, time.Time{}))
	clear(to.Offsets)
	return to
}

// sendPending sends a message of each kind that waits.
func (w writer) sendPending(to *topic) {
	w.send(to, "level", 1, client.Level(farLevel)).Level = farLevel
	w.send(to, "timer", 1, client.After(farAhead-time.Hour))
	w.sendHalf(to, "half")
}
