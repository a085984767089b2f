package fanout

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

func TestAnAddThatFindsItsNameTakenMeanwhileWithdraws(t *testing.T) {
	holds := map[string]bool{}
	s := Schedules{
		Brokers: func(context.Context) (BrokerList, error) { return BrokerList{Up: []string{"a", "b"}}, nil },
		AskLookUp: func(string) Ask[transport.ScheduleLookup] {
			return func(_ context.Context, broker string) (transport.ScheduleLookup, error) {
				lookup := transport.ScheduleLookup{Writable: broker == "a"}
				if holds[broker] {
					lookup.Found = &transport.ScheduleReport{Broker: broker}
				}
				return lookup, nil
			}
		},
		AskAdd: func(transport.Schedule) Ask[transport.ScheduleReport] {
			return func(_ context.Context, broker string) (transport.ScheduleReport, error) {
				holds[broker], holds["b"] = true, true // another caller took b for the name's home
				return transport.ScheduleReport{Broker: broker}, nil
			}
		},
		AskDelete: func(transport.ScheduleRef) Ask[struct{}] {
			return func(_ context.Context, broker string) (struct{}, error) {
				delete(holds, broker)
				return struct{}{}, nil
			}
		},
	}
	_, err := s.Add(t.Context(), transport.Schedule{Name: "daily"})
	assert.ErrorIs(t, err, outcome.ErrRefused)
	assert.Equal(t, map[string]bool{"b": true}, holds)

	holds["a"] = true // as if the caller had died before it withdrew
	_, err = s.Find(t.Context(), "daily")
	assert.ErrorContains(t, err, `both "a" and "b"`)
	assert.NoError(t, s.Delete(t.Context(), "daily"))
	assert.Empty(t, holds)
}
