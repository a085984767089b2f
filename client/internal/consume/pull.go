package consume

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// pullHold is how long the broker may keep a pull that finds nothing.
	pullHold = 15 * time.Second
	// idlePullGap keeps a broker that holds no pulls from making us spin.
	idlePullGap = 20 * time.Millisecond
)

// pull fills the window and passes its entries on, until reading ends.
func (p *readPass) pull(pulled chan<- *entry) {
	offset := p.window.committable()
	hasRoom := func() bool { messages, _ := p.window.room(); return messages > 0 }
	for failures := 0; p.window.await(p.reading, hasRoom); {
		asked := time.Now()
		records, next, err := p.pullOnce(offset)
		if err != nil {
			if link.HasCode(err, transport.ReplyBadFilter) {
				err = fatal{err}
			}
			p.report(p.reading, "cannot pull", err)
			ctxtime.Sleep(p.reading, outcome.Backoff(failures, 50*time.Millisecond, time.Second))
			failures++
			continue
		}
		if next == offset {
			ctxtime.Sleep(p.reading, idlePullGap-time.Since(asked))
		}
		failures, offset = 0, next
		for _, e := range p.window.add(records, next) {
			select {
			case pulled <- e:
			case <-p.reading.Done():
				return
			}
		}
	}
}

// pullOnce returns the messages from offset on, and where to pull next.
func (p *readPass) pullOnce(offset int64) (records []record.Record, next int64, err error) {
	reply, err := p.session.Do(p.reading, p.pullRequest(offset))
	if err != nil {
		return nil, 0, err
	}
	var header remoting.PullReply
	if err := reply.Decode(&header); err != nil {
		return nil, 0, err
	}
	if reply.Code == transport.ReplyOffsetMoved {
		expired := offset < header.MinOffset && header.NextOffset == header.MinOffset
		if !expired {
			p.end(moved{to: &header.NextOffset})
			return nil, 0, p.reading.Err()
		}
		// What was pulled before it expired is still handled. The window keeps its
		// offsets in order, so it must be empty to jump.
		if !p.window.await(p.reading, p.window.empty) {
			return nil, 0, p.reading.Err()
		}
		p.Logger.Warn("messages have expired before they were consumed; moving to the oldest one that is left",
			"topic", p.queue.Topic, "queue", p.queue.ID, "offset", offset, "oldest", header.NextOffset)
		return nil, header.NextOffset, nil
	}
	if records, err = record.DecodeAll(reply.Body); err != nil {
		return nil, 0, err
	}
	if header.NextOffset < offset {
		return nil, 0, errors.New("the broker's reply to a pull goes backwards")
	}
	records = slices.DeleteFunc(records, func(r record.Record) bool { return !matchesTag(p.subscription, &r) })
	return records, header.NextOffset, nil
}

// pullRequest always carries the filter, so that a pull depends neither on a
// heartbeat nor on what other members have subscribed to.
func (p *readPass) pullRequest(offset int64) link.Request {
	messages, bytes := p.window.room()
	flags, finished := remoting.PullMayHold|remoting.PullHasFilter, p.window.committable()
	if finished < offset && !p.Broadcast && p.lease.valid() {
		// Otherwise a reset to this very offset would seem to have been followed.
		flags |= remoting.PullCommits
	}
	return link.Request{
		Broker: p.queue.Broker,
		Hold:   pullHold,
		Accept: []transport.Code{transport.ReplyNothingNew, transport.ReplyNothingMatched, transport.ReplyOffsetMoved},
		Frame: remoting.NewRequest(remoting.RequestPull, &remoting.PullHeader{
			QueueHeader:  queueHeader(p.queue),
			Group:        p.Group,
			Offset:       offset,
			MaxMessages:  int32(messages),
			MaxBytes:     new(int32(min(bytes, math.MaxInt32))),
			Flags:        flags,
			CommitOffset: finished,
			HoldMillis:   pullHold.Milliseconds(),
			SubVersion:   p.subscription.Version,
			FilterKind:   p.subscription.FilterKind,
			Filter:       p.subscription.Filter,
		}, nil),
	}
}
