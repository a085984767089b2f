package load

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// A pull asks for as much as any broker gives, and is held as a Java push
	// consumer's is.
	pullMessages = 1024
	pullBytes    = 1 << 20
	pullHold     = 15 * time.Second

	// pullsPerConnection stays below what a broker holds for one connection.
	pullsPerConnection = 4096
)

// Consume keeps one pull under way on each queue.
func (t *remotingTopics) Consume(ctx context.Context, receive func(body []byte)) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var conn *remoting.Conn
	for i := range t.queues() {
		if i%pullsPerConnection == 0 {
			var err error
			if conn, err = dial(ctx, t.dialer, t.master); err != nil {
				return err
			}
			defer conn.Close()
		}
		p := &puller{topics: t, conn: conn, receive: receive, fail: fail, header: remoting.PullHeader{
			QueueHeader: t.queue(i), Group: group, MaxMessages: pullMessages, MaxBytes: new(int32(pullBytes)),
			Flags: remoting.PullMayHold | remoting.PullHasFilter, HoldMillis: pullHold.Milliseconds(),
			FilterKind: transport.FilterTag, Filter: "*",
		}}
		p.pull()
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// puller reads one queue. Each reply starts the next pull, so it needs no goroutine.
type puller struct {
	topics  *remotingTopics
	conn    *remoting.Conn
	header  remoting.PullHeader
	receive func(body []byte)
	fail    func(error)
}

func (p *puller) pull() {
	request := p.topics.request(remoting.RequestPull, &p.header, nil)
	p.conn.Go(request, pullHold+callTimeout, func(reply *remoting.Frame, err error) {
		if err == nil {
			err = p.handle(reply)
		}
		if err != nil {
			p.fail(fmt.Errorf("pull from %s: %w", p.topics.master, err))
		}
	})
}

func (p *puller) handle(reply *remoting.Frame) error {
	switch reply.Code {
	case transport.ReplySuccess, transport.ReplyNothingNew, transport.ReplyNothingMatched, transport.ReplyOffsetMoved:
	default:
		return reply.Err()
	}
	var page remoting.PullReply
	if err := reply.Decode(&page); err != nil {
		return err
	}
	// The broker can work on the next pull while this reply is read.
	p.header.Offset = page.NextOffset
	p.pull()
	for rest := reply.Body; len(rest) > 0; {
		record, after, err := record.Decode(rest)
		if err != nil {
			return err
		}
		p.receive(record.Body)
		rest = after
	}
	return nil
}
