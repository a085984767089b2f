package fanout

import (
	"context"

	"github.com/tminusmq/tminus/internal/outcome"
)

type partialKey struct{}

// AllowPartial returns a context in which calls that change nothing leave out the Raft
// groups that are down, and call missing with each one's broker name. nil undoes that.
func AllowPartial(ctx context.Context, missing func(broker string)) context.Context {
	return context.WithValue(ctx, partialKey{}, missing)
}

func onMissing(ctx context.Context) func(broker string) {
	missing, _ := ctx.Value(partialKey{}).(func(string))
	return missing
}

// These say that no Raft group knows the message that was named.
var (
	ErrNoMessage = outcome.Refuse(outcome.ErrNotFound, "the topic has no such message; it may have expired, or not be due yet")

	ErrNoDelayedMessage = outcome.Refuse(outcome.ErrNotFound,
		"the topic has no such delayed message; check the topic, or it may have ended longer ago than retention")
)

// WatchMissing is for a search, whose empty result is final only if every Raft group
// had a part in it. unlessMissing returns notFound if calls with the returned context
// left none out, and otherwise an error that names one.
func WatchMissing(ctx context.Context) (_ context.Context, unlessMissing func(notFound error) error) {
	var last string
	if missing := onMissing(ctx); missing != nil {
		ctx = AllowPartial(ctx, func(broker string) {
			last = broker
			missing(broker)
		})
	}
	return ctx, func(notFound error) error {
		if last != "" {
			return errNoAnswer(last)
		}
		return notFound
	}
}

func errNoAnswer(broker string) error {
	return outcome.Refuse(outcome.ErrUnavailable, "no broker that is up knows of it, and %q is down", broker)
}
