package core

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/filter"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	maxPullMessages  = 1024
	defaultPullBytes = 256 << 10
	maxPullBytes     = 1 << 20

	// maxHold keeps a reply within the 30 s after which stock clients give up.
	maxHold = 25 * time.Second

	pullLeaderWait = 4 * time.Second

	// searchTimeout is how long a pull may search, or wait for its subscription,
	// even if it asked not to be held.
	searchTimeout = time.Second
)

// PullRequest asks for a queue's messages from an offset.
type PullRequest struct {
	Group       string
	Queue       Queue
	Offset      int64
	MaxMessages int32
	MaxBytes    int32 // 0 for the default
	HoldMillis  int64 // how long to wait for a message
	Commit      *int64

	// Subscription has the filter if HasFilter is set. Otherwise the filter is that of
	// the consumer's heartbeat, and this says which kind and version it expects.
	Subscription Subscription
	HasFilter    bool

	Quirks Quirks
}

// PullReply says where to pull next.
type PullReply struct {
	Outcome        PullOutcome
	Records        []byte
	Next, Min, Max int64
}

// PullOutcome says why a pull has returned.
type PullOutcome int

// The outcomes of a pull.
const (
	PullNothingNew     PullOutcome = iota
	PullFound                      // there are records
	PullNothingMatched             // the filter has passed over some
	PullOffsetMoved                // the offset was out of range, or the group was reset
)

// Pull returns messages, and may commit an offset on the way.
var Pull = declare(Spec{Name: "pull", Class: Poll, Metric: metrics.Pull, LeaderWait: pullLeaderWait}, mayPull, (*call).pull).
	whenEmpty(func(r PullRequest) PullReply { return PullReply{Next: r.Offset, Max: r.Offset} })

// mayPull lets whoever may read a topic watch it, which leaves nothing in any group.
func mayPull(u *auth.User, r PullRequest) error {
	if r.Group == transport.WatchGroup && r.Commit == nil {
		return u.MayRead(r.Queue.Topic)
	}
	return mayConsume(u, r.Group, r.Queue.Topic)
}

// pull is a pull while it looks for messages.
type pull struct {
	*call
	PullRequest
	queue command.QueueID
	reply *PullReply

	compiledFrom command.Subscription
	filter       *filter.Filter
}

func (c *call) pull(r PullRequest, reply *PullReply) error {
	if err := checkGroup(r.Group); err != nil {
		return err
	}
	if r.Subscription.ClassFilter {
		return errClassFilter
	}
	if t, exists := c.state.View().Topic(r.Queue.Topic); exists && t.Perm&transport.PermRead == 0 {
		return errUnreadable(t.Name)
	}
	p := &pull{call: c, PullRequest: r, queue: command.QueueID(r.Queue), reply: reply}
	p.checkStart()
	if r.Commit != nil {
		// The pull may have waited out an election, and its offset be old by now.
		if stored, err := c.state.View().Offset(r.Group, p.queue); err != nil || stored < *r.Commit {
			c.log.ProposeLazily(&command.CommitOffset{Group: r.Group, Queue: p.queue, Offset: *r.Commit, ForwardOnly: true})
		}
	}
	return c.inBackground(p.run)
}

func (p *pull) run() error {
	hold := time.Duration(min(max(p.HoldMillis, 0), maxHold.Milliseconds())) * time.Millisecond
	holding, cancel := context.WithTimeout(p.session.ctx, hold)
	defer cancel()
	searching, cancel := context.WithTimeout(p.session.ctx, max(hold, searchTimeout))
	defer cancel()

	page := fsm.Page{Next: p.Offset, Bounds: fsm.Bounds{Max: p.Offset}}
	for deep := false; ; deep = page.Next < page.Max {
		grown, reset := p.state.WatchQueue(p.queue), p.broadcastResets.watch()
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
		case <-reset:
			continue
		case <-holding.Done():
		}
		// Passing on how far the search came lets the group's offset move on too.
		if page.Next > p.Offset {
			return p.answer(PullNothingMatched, page)
		}
		return p.answer(PullNothingNew, page)
	}
}

// look reads the page after page.Next, and answers the pull if that settles it.
// If ctx ends before the pull may read, page stays as it is.
func (p *pull) look(ctx context.Context, page *fsm.Page, deep bool) (answered bool, err error) {
	if err := p.refreshFilter(); err != nil {
		return false, err
	}
	if err := p.stopReceiving(); err != nil {
		return false, err
	}
	if answered, err := p.checkPaused(); answered || err != nil {
		return answered, err
	}
	if answered, err := p.checkBroadcastReset(); answered || err != nil {
		return answered, err
	}
	defer p.meter.BeginRead().Done()
	if !acquire(ctx, p.session.reads) {
		return false, nil
	}
	defer func() { <-p.session.reads }()
	if p.session.notifier.WaitWritable(ctx) != nil || deep && !acquire(ctx, p.scans) {
		return false, nil
	}
	read, err := p.state.View().Read(p.readRequest(page.Next))
	if deep {
		<-p.scans
	}
	if err != nil {
		return false, err
	}

	*page = read
	switch {
	case len(page.Records) > 0:
		return true, p.answer(PullFound, *page)
	case page.Next < page.Min || page.Next > page.Max:
		return true, p.moveTo(min(max(page.Next, page.Min), page.Max))
	}
	return false, nil
}

func (p *pull) readRequest(from int64) fsm.ReadRequest {
	request := fsm.ReadRequest{
		Queue:       p.queue,
		From:        from,
		MaxMessages: int(min(max(int64(p.MaxMessages), 1), p.messageLimit())),
		MaxBytes:    defaultPullBytes,
	}
	if p.MaxBytes > 0 {
		request.MaxBytes = int(min(p.MaxBytes, maxPullBytes))
	}
	applyFilter(&request, p.filter)
	return request
}

func applyFilter(request *fsm.ReadRequest, f *filter.Filter) {
	if !f.MatchesAll() {
		request.Tags = f.Tags()
		request.Match = func(properties record.Properties) bool { return f.Match(properties) }
	}
}

func (p *pull) messageLimit() int64 {
	if p.Quirks.ExpectsFewMessages {
		return min(p.config.MaxPullMessages, maxPullMessages)
	}
	return maxPullMessages
}

func (p *pull) answer(outcome PullOutcome, page fsm.Page) error {
	*p.reply = PullReply{Outcome: outcome, Records: page.Records, Next: page.Next, Min: page.Min, Max: page.Max}
	if err := p.adaptReply(); err != nil {
		return err
	}
	p.countOut(GroupTopic{p.Group, p.Queue.Topic}, page.Records)
	return nil
}
