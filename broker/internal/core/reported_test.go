package core

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport"
)

// Subscriptions completes the [Notifier] of a stage, whose clients answer nothing.
func (*stage) Subscriptions(context.Context, Membership) ([]Subscription, error) {
	return nil, errors.ErrUnsupported
}

func TestReportedSubscriptionsAreCheckedAndBounded(t *testing.T) {
	var r reportedSubscriptions
	report := func(group, kind, filter string) (kept bool) {
		r.store(group, []Subscription{{Topic: "orders", FilterKind: kind, Filter: filter}})
		_, kept = r.find(group, "orders")
		return kept
	}
	assert.False(t, report("bad", transport.FilterSQL, "a >"))

	long := strings.Repeat("x", 60_000)
	for i := range 100 {
		assert.True(t, report(fmt.Sprint("group-", i), transport.FilterTag, long), "the newest report is kept")
	}
	assert.LessOrEqual(t, len(r.byGroup)*len(long), maxReportedBytes)
}
