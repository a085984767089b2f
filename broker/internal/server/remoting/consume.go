package remoting

import (
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// cppSendBackLeaderWait outlasts the C++ client, which commits the message's
// offset whatever becomes of its send-back.
const cppSendBackLeaderWait = time.Hour

func pull(r *request, h *wire.PullHeader) {
	p := core.PullRequest{
		Group: h.Group, Queue: queueOf(h.QueueHeader), Offset: h.Offset, MaxMessages: h.MaxMessages,
		Subscription: subscriptionOf(wire.Subscription{
			Topic: h.Topic, FilterKind: h.FilterKind, Filter: h.Filter, Version: h.SubVersion, ClassFilter: h.Flags&wire.PullClassFilter != 0,
		}),
		HasFilter: h.Flags&wire.PullHasFilter != 0, Quirks: quirksOf(r.frame),
	}
	if h.MaxBytes != nil {
		p.MaxBytes = *h.MaxBytes
	}
	if h.Flags&wire.PullMayHold != 0 {
		p.HoldMillis = h.HoldMillis
	}
	if h.Flags&wire.PullCommits != 0 {
		p.Commit = &h.CommitOffset
	}
	call(r, core.Pull, p, asPullReply)
}

func quirksOf(request *wire.Frame) core.Quirks {
	if request.IsFromTminus() {
		return core.Quirks{}
	}
	language := request.Language()
	isCPP := language == wire.LanguageCPP
	return core.Quirks{
		ExpectsFewMessages: true,
		RereadsOffsetFile:  !isCPP,
		DropsHeartbeats:    language == wire.LanguageJava,
		SkipsAfterTimeout:  isCPP, CommitsOldOffset: isCPP,
		UsesStoreHost:          isCPP,                       // it would drop the message
		UsesStoreHostIfOrderly: language == wire.LanguageGo, // v2.1.2 would never get past it
	}
}

var pullCodes = [...]transport.Code{
	core.PullFound:          transport.ReplySuccess,
	core.PullNothingNew:     transport.ReplyNothingNew,
	core.PullNothingMatched: transport.ReplyNothingMatched,
	core.PullOffsetMoved:    transport.ReplyOffsetMoved,
}

func asPullReply(r *request, p core.PullReply) {
	reply := r.frame.Reply(pullCodes[p.Outcome], &wire.PullReply{NextOffset: p.Next, MinOffset: p.Min, MaxOffset: p.Max}, p.Records)
	if p.Outcome == core.PullFound {
		r.answer(reply)
	} else {
		r.answerEmptyPoll(reply)
	}
}

// answerEmptyPoll refuses instead if the node is stopping. The client would poll again at once,
// and wait 30 s for a reply from a connection that is about to close.
func (r *request) answerEmptyPoll(reply *wire.Frame) {
	if r.ctx.Err() != nil {
		reply = r.frame.ErrorReply(forward.ErrStopping)
	}
	r.answer(reply)
}

func sendBack(r *request, h *wire.SendBackHeader) {
	if r.frame.Language() == wire.LanguageCPP {
		r.leaderWait = cppSendBackLeaderWait
	}
	call(r, core.SendBack, core.SendBackRequest{Group: h.Group, Position: h.Position, DelayLevel: h.DelayLevel, MaxReconsumeTimes: h.MaxReconsumeTimes}, noReply)
}

func queryOffset(r *request, h *wire.QueryOffsetHeader) {
	// Java 5.0.0 always asks for the stored one only, and then skips like any other.
	storedOnly := h.StoredOnly && r.frame.IsFromTminus()
	call(r, core.GroupOffset, core.GroupOffsetRequest{Group: h.Group, Queue: queueOf(h.QueueHeader), StoredOnly: storedOnly}, asOffset)
}

func commitOffset(r *request, h *wire.CommitOffsetHeader) {
	call(r, core.CommitOffset, core.CommitRequest{Group: h.Group, Queue: queueOf(h.QueueHeader), Offset: h.Offset}, noReply)
}

func searchOffset(r *request, h *wire.SearchOffsetHeader) {
	call(r, core.SearchOffset, core.SearchRequest{Queue: queueOf(h.QueueHeader), Millis: h.Millis, Before: strings.EqualFold(h.Boundary, "UPPER")}, asOffset)
}

func minOffset(r *request, h *wire.QueueHeader) { call(r, core.MinOffset, queueOf(*h), asOffset) }

func maxOffset(r *request, h *wire.QueueHeader) {
	// Our own client's broadcast is "tminus consume", which shows only what comes from now on.
	call(r, core.MaxOffset, core.MaxOffsetRequest{Queue: queueOf(*h), FromNow: r.frame.IsFromTminus()}, asOffset)
}

func earliestTime(r *request, h *wire.QueueHeader) {
	call(r, core.FirstStored, queueOf(*h), func(r *request, stored time.Time) {
		reply := &wire.TimeReply{Millis: stored.UnixMilli()}
		if stored.IsZero() {
			reply.Millis = -1 // what RocketMQ says of an empty queue
		}
		r.succeed(reply, nil)
	})
}
