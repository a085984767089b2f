package source

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport/record"
)

func TestTimer(t *testing.T) {
	wheel := &Wheel{SlotMillis: 1000, ReadMillis: 50_000, Taken: 10}
	timer := func(offset, storeMillis int64, slot string, properties ...string) Timer {
		r := record.Record{QueueOffset: offset, StoreMillis: storeMillis}
		properties = append(properties, record.PropertyRealTopic, "orders", record.PropertyUniqueKey, "id", propertySlot, slot)
		for i := 0; i < len(properties); i += 2 {
			r.Properties = r.Properties.With(properties[i], properties[i+1])
		}
		return wheel.Timer(&r)
	}
	id := TimerID{"orders", "id", 60_000}
	assert.Equal(t, Timer{ID: id, DueMillis: 60_400, Pending: true}, timer(0, 1, "60000", record.PropertyDueMillis, "60400"))
	assert.EqualValues(t, 60_300, timer(0, 300, "60000", record.PropertyDelaySeconds, "60", record.PropertyDueMillis, "60001").DueMillis)
	assert.Equal(t, Timer{ID: id, DueMillis: 61_000, Pending: true, Rolled: true},
		timer(0, 30_000, "60000", record.PropertyDelayMillis, "60000", propertyRolls, "1"), "a rolled record does not say when its delay began")

	for _, key := range []string{"other", "orders+other"} {
		assert.Equal(t, Timer{ID: TimerID{"orders", "other", 60_000}, DueMillis: 61_000, Pending: true, Recall: true}, timer(0, 1, "60000", propertyRecalls, key))
	}
	assert.True(t, timer(0, 1, "50000").Pending)
	assert.False(t, timer(9, 1, "49000").Pending)
	assert.True(t, timer(10, 1, "49000").Pending, "it is overdue, but the wheel has not taken it")
}
