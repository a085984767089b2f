package fanout

import (
	"cmp"
	"context"
	"time"

	"github.com/tminusmq/tminus/transport"
)

// Search returns a page of the messages with an id or a key, the newest first.
// askPage asks for one Raft group's page, by that group's own cursor.
func Search(ctx context.Context, brokers Brokers, cursor string, limit int,
	askPage func(cursor string, limit int) Ask[transport.LifePage],
) (transport.LifePage, error) {
	list := newestFirst[transport.LifePage, transport.Life]{
		brokers: brokers, askPage: askPage,
		split:  func(p transport.LifePage) ([]transport.Life, string) { return p.Lives, p.Next },
		timeOf: func(l transport.Life) time.Time { return l.Accepted },
		label:  func(l *transport.Life, broker string) { l.Broker = broker },
	}
	lives, next, err := list.page(ctx, cursor, cmp.Or(limit, transport.DefaultLifePage))
	return transport.LifePage{Lives: lives, Next: next}, err
}
