package leader

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/broker/internal/filter"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	maxPullMessages  = 1024
	defaultPullBytes = 256 << 10
	maxPullBytes     = 1 << 20

	// maxHold keeps a reply within the 30 s after which stock clients give up.
	maxHold = 25 * time.Second

	// searchTimeout is how long a pull may search, or wait for its subscription,
	// even if it asked not to be held.
	searchTimeout = time.Second
)

// pull is a pull request while it looks for messages.
type pull struct {
	*call
	header remoting.PullHeader
	queue  command.QueueID

	compiledFrom command.Subscription
	filter       *filter.Filter
}

func (c *call) pull() error {
	p := &pull{call: c}
	h := &p.header
	if err := c.request.Decode(h); err != nil {
		return err
	}
	if err := transport.CheckGroup(h.Group); err != nil {
		return invalid(err)
	}
	if h.Flags&remoting.PullClassFilter != 0 {
		return errClassFilter
	}
	if t, exists := c.state.View().Topic(h.Topic); exists && t.Perm&transport.PermRead == 0 {
		return transport.Errorf(transport.ReplyNoPermission, "the topic %q does not allow reading", h.Topic)
	}
	p.queue = queueOf(h.QueueHeader)
	p.checkStart()
	if h.Flags&remoting.PullCommits != 0 {
		// The pull may have waited out an election, and its offset be old by now.
		if stored, err := c.state.View().Offset(h.Group, p.queue); err != nil || stored < h.CommitOffset {
			c.term.ProposeLazily(&command.CommitOffset{Group: h.Group, Queue: p.queue, Offset: h.CommitOffset, ForwardOnly: true})
		}
	}
	return c.background(p.run)
}

func queueOf(h remoting.QueueHeader) command.QueueID {
	return command.QueueID{Topic: h.Topic, ID: h.QueueID}
}

func (p *pull) run() error {
	var hold time.Duration
	if p.header.Flags&remoting.PullMayHold != 0 {
		hold = time.Duration(min(max(p.header.HoldMillis, 0), maxHold.Milliseconds())) * time.Millisecond
	}
	holding, cancel := context.WithTimeout(p.client.ctx, hold)
	defer cancel()
	searching, cancel := context.WithTimeout(p.client.ctx, max(hold, searchTimeout))
	defer cancel()

	page := fsm.Page{Next: p.header.Offset, Bounds: fsm.Bounds{Max: p.header.Offset}}
	for deep := false; ; deep = page.Next < page.Max {
		grown := p.state.WatchQueue(p.queue)
		if answered, err := p.look(searching, &page, deep); answered || err != nil {
			return err
		}
		if page.Next < page.Max && searching.Err() == nil {
			continue
		}
		select {
		case <-grown:
			if holding.Err() == nil {
				continue
			}
		case <-holding.Done():
		}
		// Passing on how far the search came lets the group's offset move on too.
		if page.Next > p.header.Offset {
			return p.answer(transport.ReplyNothingMatched, page)
		}
		return p.answer(transport.ReplyNothingNew, page)
	}
}

// look reads the page after page.Next, and answers the pull if that settles it.
// If ctx ends before the pull has its turn, page stays as it is.
func (p *pull) look(ctx context.Context, page *fsm.Page, deep bool) (answered bool, err error) {
	if err := p.refreshFilter(); err != nil {
		return false, err
	}
	if answered, err := p.checkPaused(); answered || err != nil {
		return answered, err
	}
	defer p.meter.BeginRead().Done()
	if !acquire(ctx, p.client.reads) {
		return false, nil
	}
	defer func() { <-p.client.reads }()
	if p.client.notifier.WaitWritable(ctx) != nil || deep && !acquire(ctx, p.scans) {
		return false, nil
	}
	read, err := p.state.View().Read(p.readRequest(page.Next))
	if deep {
		<-p.scans
	}
	if err != nil {
		return false, err
	}

	switch *page = read; {
	case len(page.Records) > 0:
		return true, p.answer(transport.ReplySuccess, *page)
	case page.Next < page.Min || page.Next > page.Max:
		return true, p.moveTo(min(max(page.Next, page.Min), page.Max))
	}
	return false, nil
}

func acquire(ctx context.Context, slots chan<- struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *pull) readRequest(from int64) fsm.ReadRequest {
	request := fsm.ReadRequest{
		Queue:       p.queue,
		From:        from,
		MaxMessages: int(min(max(int64(p.header.MaxMessages), 1), p.messageLimit())),
		MaxBytes:    defaultPullBytes,
	}
	if asked := p.header.MaxBytes; asked != nil && *asked > 0 {
		request.MaxBytes = int(min(*asked, maxPullBytes))
	}
	if !p.filter.MatchesAll() {
		request.Tags = p.filter.Tags()
		request.Match = func(properties record.Properties) bool { return p.filter.Match(properties) }
	}
	return request
}

// messageLimit keeps stock clients to RocketMQ's limit. An application that asks
// for more has never been given more, and may size its work by what it got.
func (p *pull) messageLimit() int64 {
	if p.request.IsFromTminus() {
		return maxPullMessages
	}
	return min(p.conf.MaxPullMessages, maxPullMessages)
}

func (p *pull) answer(code transport.Code, page fsm.Page) error {
	if err := p.adapt(code, &page); err != nil {
		return err
	}
	p.countOut(page.Records)
	p.reply(p.request.Reply(code, &remoting.PullReply{NextOffset: page.Next, MinOffset: page.Min, MaxOffset: page.Max}, page.Records))
	return nil
}
