package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// ReleasesHeld reports whether a [command.HoldReleases] is in force. [State.WatchMetadata]
// tells of a change.
func (v *View) ReleasesHeld() bool {
	return v.own.ReleasesHeld
}

// Backlog counts the delayed messages of a level, or all the others.
type Backlog struct {
	Pending   int64
	Delivered int64
	Cancelled int64
	NextDue   time.Time // zero if none is waiting for a time
	Offset    int64     // a level's delay offset
}

func backlogOf(t store.Tally) Backlog {
	return Backlog{Pending: t.Pending, Delivered: t.Delivered, Cancelled: t.Cancelled}
}

// LevelBacklog returns the backlog of a level from 1 to [command.MaxLevels]. A level
// that has left the table keeps its backlog until that has been delivered.
func (v *View) LevelBacklog(level int) (Backlog, error) {
	return read(v, func(st *store.ReadState) (Backlog, error) {
		due, err := messages.NextDueInLevel(st, level)
		backlog := backlogOf(st.Tallies[level])
		backlog.Offset, backlog.NextDue = st.Bounds.Get(messages.LevelRef(level)).Min, nanos.Time(due)
		return backlog, err
	})
}

// TimerHeads returns, in no order, the topics that have a timer due by now, and
// the earliest due time among the other topics: zero if they have no timer. A timer
// counts as due only when its topic's pace allows it, so paused topics are left out.
func (v *View) TimerHeads(now time.Time) (dueTopics []string, next time.Time) {
	for topic, head := range v.own.TimerHeads.All() {
		t := v.own.TopicsByID.Get(topic)
		if t.Options.Pace.Paused {
			continue
		}
		if due := time.Unix(0, max(messages.DueOf(head), t.Options.Pace.NotBefore)); !due.After(now) {
			dueTopics = append(dueTopics, t.Name)
		} else if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return dueTopics, next
}

// TimerBacklog returns the backlog of all timers and half messages together.
func (v *View) TimerBacklog() Backlog {
	backlog := backlogOf(v.own.Tallies[0])
	_, backlog.NextDue = v.TimerHeads(time.Time{})
	return backlog
}

// Half is a half message whose decision is overdue.
type Half struct {
	Record record.Record // with its real topic and queue
	Checks int           // how often a producer has been asked
}

// OverdueHalves returns half messages whose producers should be asked by now.
func (v *View) OverdueHalves(now time.Time, quota command.Quota) (halves []Half, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		return messages.VisitOverdue(st, nanos.Of(now), func(d messages.Delayed) (bool, error) {
			if !quota.Spend(d.At.Size) {
				return false, nil
			}
			r, err := st.ReadRecord(d.At)
			r.Topic, r.QueueID = r.Properties.Get(record.PropertyRealTopic), messages.RealQueue(&r)
			halves = append(halves, Half{r, d.Checks})
			return true, err
		})
	})
	return halves, err
}
