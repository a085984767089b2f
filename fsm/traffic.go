package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Day counts calendar days from 1 January 1970.
type Day int64

// DayOf returns the date that t has in its own zone.
func DayOf(t time.Time) Day {
	const secondsPerDay = 24 * 60 * 60
	_, zoneSeconds := t.Zone()
	return Day((t.Unix() + int64(zoneSeconds)) / secondsPerDay)
}

// Total is a count since the cluster began, now and at the start of two days.
type Total struct {
	Now, TodayMorning, YesterdayMorning int64
}

// Today returns how much the count has grown today.
func (t Total) Today() int64 { return t.Now - t.TodayMorning }

// Yesterday returns how much it grew the day before.
func (t Total) Yesterday() int64 { return t.TodayMorning - t.YesterdayMorning }

func (t *Total) code(c *codec.Codec) {
	codec.Int(c, &t.Now)
	codec.Int(c, &t.TodayMorning)
	codec.Int(c, &t.YesterdayMorning)
}

func (t *Total) turnOver(days Day) {
	t.YesterdayMorning, t.TodayMorning = t.TodayMorning, t.Now
	if days > 1 {
		t.YesterdayMorning = t.Now
	}
}

// Traffic counts messages.
type Traffic struct {
	Day Day   // which is "today"; 0 before the first [CountTraffic]
	In  Total // that entered a queue for consumers: a delayed one does when it is due
	Out Total // that pulls returned
}

// traffic has no running count of messages in, which would cost every send a
// write. The ends of the queues add up to it.
type traffic struct {
	Traffic
	inDeletedTopics int64
}

func (t *traffic) code(c *codec.Codec) {
	codec.Int(c, &t.Day)
	t.In.code(c)
	t.Out.code(c)
	codec.Int(c, &t.inDeletedTopics)
}

func (s *tables) arrivals() (sum int64) {
	for ref, queue := range s.bounds.All() {
		if ref.topic > lastSystemTopicID {
			sum += queue.Max
		}
	}
	return sum
}

func (b *batch) changeTraffic(change func(*traffic)) {
	var t traffic
	b.get(newKey(spaceTraffic), t.code)
	change(&t)
	b.put(newKey(spaceTraffic), t.code)
}

// keepArrivals is for a topic that is about to lose its queues.
func (b *batch) keepArrivals(of *topic) {
	b.changeTraffic(func(t *traffic) {
		for id := range int32(MaxQueues) {
			t.inDeletedTopics += b.bounds.Get(queueRef{of.id, id}).Max
		}
	})
}

// CountTraffic adds the messages that the leader has sent out, and then begins a
// new day if Day is one. The leader names the day, as replicas' zones may differ.
type CountTraffic struct {
	Day Day
	Out int64
}

func (*CountTraffic) kind() kind { return kindCountTraffic }

func (n *CountTraffic) code(c *codec.Codec) {
	codec.Int(c, &n.Day)
	codec.Int(c, &n.Out)
}

func (n *CountTraffic) apply(b *batch) Result {
	b.changeTraffic(func(t *traffic) {
		t.Out.Now += n.Out
		if days := n.Day - t.Day; days > 0 && t.Day != 0 {
			t.In.Now = t.inDeletedTopics + b.arrivals()
			t.In.turnOver(days)
			t.Out.turnOver(days)
		}
		t.Day = max(t.Day, n.Day)
	})
	return Result{}
}

// Traffic returns the counts of messages in and out.
func (v *View) Traffic() (Traffic, error) {
	var t traffic
	err := v.withFiles(func(st *readState) error {
		_, err := get(st.index, newKey(spaceTraffic), t.code)
		t.In.Now = t.inDeletedTopics + st.arrivals()
		return err
	})
	return t.Traffic, err
}
