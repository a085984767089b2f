package core

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// A group's retries and dead letters are copies that keep the unique key of their
// original. So the index finds them, and the newest says how things stand. No
// table of deliveries is kept, and consuming costs nothing more for it.

// maxCopies is how many messages with one unique key are looked at in a topic.
const maxCopies = 32

// lifeInGroup says what a group has made of a message that is in its queue.
func (l *leader) lifeInGroup(group string, trace *fsm.Trace) (transport.GroupLife, error) {
	life, original := transport.GroupLife{Group: group}, &trace.Record
	// Copies go on to the dead-letter topic, so in this order none is missed.
	retry, err := l.lastCopy(transport.RetryPrefix+group, original)
	if err != nil {
		return life, err
	}
	dead, err := l.lastCopy(transport.DeadLetterPrefix+group, original)
	if err != nil {
		return life, err
	}
	if retry == nil && dead == nil {
		if fateByDrop(&life, trace) {
			return life, nil
		}
		return life, l.fateOfOriginal(&life, original)
	}
	last := retry
	if dead != nil {
		life.Died = dead.Ended
		if retry == nil || dead.ID > retry.ID {
			last = dead
		}
	}
	life.Failures, life.Resent = int(last.Record.ReconsumeTimes), timeOf(resentMillis(&last.Record))
	switch {
	case fateByDrop(&life, last):
	case last == dead:
		life.Fate = transport.FateDead
	case last.State == transport.StatePending:
		life.Fate, life.NextRetry = transport.FateRetrying, last.Due
	case last.State == transport.StateCancelled:
		life.Fate, life.Detail = transport.FateSkipped, "its retry was cancelled"
	default:
		err = l.fateOfRetry(&life, &last.Record)
	}
	return life, err
}

// fateByDrop reports whether the group has lost a message, and if so says why.
func fateByDrop(life *transport.GroupLife, t *fsm.Trace) bool {
	if t.Drop == nil || !slices.Contains(t.Drop.Groups, life.Group) {
		return false
	}
	life.Fate, life.Detail = transport.FateDropped, t.Drop.Reason.String()
	return true
}

// lastCopy returns the newest copy of a message in a group's topic, or nil.
func (l *leader) lastCopy(topic string, original *record.Record) (*fsm.Trace, error) {
	traces, err := l.state.View().Traces(topic, original.Properties.Get(record.PropertyUniqueKey), maxCopies)
	i := slices.IndexFunc(traces, func(t fsm.Trace) bool { return t.ID > original.Position && l.sameOrigin(&t.Record, original) })
	if i < 0 {
		return nil, unlessGone(err)
	}
	return &traces[i], nil
}

// sameOrigin reports whether a copy stems from the delivery that another record
// with its unique key is, or stems from.
func (l *leader) sameOrigin(copied, other *record.Record) bool {
	if originTopic(copied) != originTopic(other) {
		return false
	}
	// A consumer that makes the copy itself writes the unique key, or nothing.
	switch id := copied.Properties.Get(record.PropertyOriginID); id {
	case other.ID(), other.Properties.Get(record.PropertyOriginID), other.Properties.Get(record.PropertyUniqueKey), "":
		return true
	default:
		// If it wrote nothing, the next send-back takes that copy for the origin.
		named, err := l.recordNamed(id)
		return err == nil && holdsCopies(named.Topic)
	}
}

func originTopic(r *record.Record) string {
	return cmp.Or(r.Properties.Get(record.PropertyRetryTopic), r.Topic)
}

// resentMillis returns when a record, or one that it is a retry of, was sent
// again as a dead letter, or 0.
func resentMillis(r *record.Record) int64 {
	millis, err := strconv.ParseInt(r.Properties.Get(record.PropertyResent), 10, 64)
	if err != nil || millis < 0 || millis > lastJSONMillis/2 { // a stock producer can set any property
		return 0
	}
	return millis
}

// fateByOffset says whether the group has passed a record, and if not, why.
func (l *leader) fateByOffset(life *transport.GroupLife, r *record.Record) error {
	g, groupErr := l.state.View().Group(life.Group)
	lags, err := l.state.View().Lags(life.Group, r.Topic)
	if err := cmp.Or(groupErr, err); err != nil {
		return err
	}
	t, _ := l.state.View().Topic(r.Topic)
	readable := t.Perm&transport.PermRead != 0 && int(r.QueueID) < len(lags)
	if int(r.QueueID) < len(lags) {
		life.Ahead = r.QueueOffset - lags[r.QueueID].Cursor
	}
	life.Fate = transport.FateWaiting
	if life.Ahead < 0 {
		life.Ahead = 0
		if err := l.fateByLease(life, r); err != nil || life.Fate != transport.FateWaiting {
			return err
		}
	}
	// A poll of the topic that a retry came from gets the retry too.
	isRead := l.isReading(life.Group, r.Topic) ||
		isRetryTopic(r.Topic) && l.state.View().Receives(life.Group, originTopic(r)) && l.isReading(life.Group, originTopic(r))
	switch {
	case g.Off != "":
		life.Obstacle, life.Detail = transport.ObstacleOff, g.Off
	case !readable:
		life.Obstacle = transport.ObstacleUnreadable
	case !isRead:
		life.Obstacle = transport.ObstacleNoMembers
	case life.Ahead > 0:
		life.Obstacle = transport.ObstacleBehind
	default:
		life.Obstacle = transport.ObstacleNext
		life.Since, err = l.nextSince(life.Group, r)
	}
	return err
}

// nextSince returns zero for a group that leases, whose next message is in no handler yet.
func (l *leader) nextSince(group string, r *record.Record) (time.Time, error) {
	if l.state.View().Receives(group, r.Topic) {
		return time.Time{}, nil
	}
	reached, err := l.state.View().OffsetTime(group, queueOfRecord(r), r.QueueOffset)
	return time.UnixMilli(max(r.StoreMillis, reached.UnixMilli())), err
}

// fateByLease is for a record that the group has passed. It waits again if its lease has expired.
func (l *leader) fateByLease(life *transport.GroupLife, r *record.Record) error {
	lease, open, err := l.state.View().Lease(life.Group, queueOfRecord(r), r.QueueOffset)
	switch {
	case !open:
		life.Fate = transport.FateConsumed
	case !lease.Deadline.After(l.cluster.Now()):
		life.Failures = int(lease.Attempt)
	default:
		life.Fate, life.Failures = transport.FateInFlight, max(int(lease.Attempt)-1, 0)
		life.Since = lease.Since.Truncate(time.Millisecond)
		if !lease.Held {
			life.NextRetry = lease.Deadline.Truncate(time.Millisecond)
		}
	}
	return err
}
