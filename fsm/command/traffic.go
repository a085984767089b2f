package command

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

func (t *Total) Code(c *codec.Codec) {
	codec.Int(c, &t.Now)
	codec.Int(c, &t.TodayMorning)
	codec.Int(c, &t.YesterdayMorning)
}

// Traffic counts messages.
type Traffic struct {
	Day Day   // which is "today"; 0 before the first [CountTraffic]
	In  Total // that entered a queue for consumers: a delayed one does when it is due
	Out Total // that pulls returned
}

// CountTraffic adds the messages that the leader has sent out, and then begins a
// new day if Day is one. The leader names the day, as replicas' zones may differ.
type CountTraffic struct {
	Day Day
	Out int64
}

func (*CountTraffic) kind() kind { return kindCountTraffic }

func (n *CountTraffic) Code(c *codec.Codec) {
	codec.Int(c, &n.Day)
	codec.Int(c, &n.Out)
}
