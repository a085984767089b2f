package meta

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// traffic has no running count of messages in, which would cost every send a
// write. The ends of the queues add up to it.
type traffic struct {
	command.Traffic
	inDeletedTopics int64
}

func (t *traffic) Code(c *codec.Codec) {
	codec.Int(c, &t.Day)
	t.In.Code(c)
	t.Out.Code(c)
	codec.Int(c, &t.inDeletedTopics)
}

func arrivals(s *store.Tables) (sum int64) {
	for ref, queue := range s.Bounds.All() {
		if ref.Topic > store.LastSystemTopicID {
			sum += queue.Max
		}
	}
	return sum
}

func changeTraffic(b *store.Batch, change func(*traffic)) {
	var t traffic
	b.Get(store.NewKey(store.SpaceTraffic), t.Code)
	change(&t)
	b.Put(store.NewKey(store.SpaceTraffic), t.Code)
}

// KeepArrivals is for a topic that is about to lose its queues.
func KeepArrivals(b *store.Batch, of *store.Topic) {
	changeTraffic(b, func(t *traffic) {
		for id := range int32(command.MaxQueues) {
			t.inDeletedTopics += b.Bounds.Get(store.QueueRef{Topic: of.ID, ID: id}).Max
		}
	})
}

// CountTraffic applies a [command.CountTraffic].
func CountTraffic(b *store.Batch, n *command.CountTraffic) command.Result {
	changeTraffic(b, func(t *traffic) {
		t.Out.Now += n.Out
		if days := n.Day - t.Day; days > 0 && t.Day != 0 {
			t.In.Now = t.inDeletedTopics + arrivals(&b.Tables)
			rollOver(&t.In, days)
			rollOver(&t.Out, days)
		}
		t.Day = max(t.Day, n.Day)
	})
	return command.Result{}
}

// ReadTraffic returns the counts of messages in and out.
func ReadTraffic(s *store.ReadState) (command.Traffic, error) {
	var t traffic
	_, err := store.Get(s.Index, store.NewKey(store.SpaceTraffic), t.Code)
	t.In.Now = t.inDeletedTopics + arrivals(&s.Tables)
	return t.Traffic, err
}

func rollOver(t *command.Total, days command.Day) {
	t.YesterdayMorning, t.TodayMorning = t.TodayMorning, t.Now
	if days > 1 {
		t.YesterdayMorning = t.Now
	}
}
