package core

import (
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	// maxReceiveBytes bounds a reply. Its first record is taken whatever its size.
	maxReceiveBytes = 1 << 20

	// passOverBatch is how many messages a filter must reject before a held poll proposes to
	// pass them. Fewer are cheaper to read again than to give an entry of their own.
	passOverBatch = 64
)

// plan is what one look at the queues has chosen to lease.
type plan struct {
	final   bool // the poll will not be held any longer
	repeats bool // an earlier grant under the same attempt id is still open
	claims  []command.Claim
	records map[QueueOffset][]byte // of the claimed offsets

	messagesLeft, bytesLeft int

	hasOpen    bool // there are leases, which may expire
	contended  bool // another poll's proposal is in the way
	passedOver bool // the filter has rejected messages that no claim covers
}

func (p *plan) proposes() bool { return p.repeats || len(p.claims) > 0 }

// take adds a record to the reply, if it fits.
func (p *plan) take(queue command.QueueID, offset int64, raw []byte) bool {
	if len(p.records) > 0 && len(raw) > p.bytesLeft {
		p.messagesLeft = 0
		return false
	}
	p.records[QueueOffset{Queue(queue), offset}] = raw
	p.messagesLeft, p.bytesLeft = p.messagesLeft-1, p.bytesLeft-len(raw)
	return true
}

// plan reserves the queues that it has claims on. The caller must release them.
func (r *receive) plan(final bool) (_ *plan, err error) {
	queues, err := r.prepare()
	if err != nil {
		return nil, err
	}
	defer r.meter.BeginRead().Done()
	p := &plan{final: final, records: make(map[QueueOffset][]byte), messagesLeft: int(r.MaxMessages), bytesLeft: maxReceiveBytes}
	if p.repeats, err = r.state.View().CanRepeat(r.Group, r.Topic, r.AttemptID); err != nil || p.repeats {
		return p, err
	}
	policy, err := r.state.View().Policy(r.Group)
	if err != nil {
		return nil, err
	}

	r.polls.mu.Lock()
	defer r.polls.mu.Unlock()
	for i := 0; i < len(queues) && p.messagesLeft > 0; i++ {
		// Each plan begins after the last queue that gave messages, so that none is starved.
		at := (r.polls.nextQueue + i) % len(queues)
		if r.polls.reserved[queues[at]] {
			p.contended = true
		} else if err := r.claim(p, queues[at], r.Ordered || policy.FIFO); err != nil {
			return nil, err
		}
		if p.messagesLeft == 0 {
			r.polls.nextQueue = at + 1
		}
	}
	for _, claim := range p.claims {
		r.polls.reserved[claim.Queue] = true
	}
	return p, nil
}

// prepare returns the queues to look at, once the group may receive them and has a cursor in each.
func (r *receive) prepare() (queues []command.QueueID, _ error) {
	t, err := r.readableTopic()
	if err != nil {
		return nil, err
	}
	if err := r.checkSwitchedOn(r.Group); err != nil {
		return nil, err
	}
	if err := r.startReceiving(t); err != nil {
		return nil, err
	}
	for id := range t.ReadQueues {
		if r.QueueID < 0 || id == r.QueueID {
			queues = append(queues, command.QueueID{Topic: t.Name, ID: id})
		}
	}
	retryQueues, err := r.admitRetries()
	return append(queues, retryQueues...), err
}

// claim adds what one queue has to give: expired leases first, and then new messages.
func (r *receive) claim(p *plan, queue command.QueueID, ordered bool) error {
	cursor, found := r.state.View().Cursor(r.Group, queue)
	if !found {
		return nil // the group has just been taken off the topic, which the next look deals with
	}
	claim := command.Claim{Queue: queue}
	if cursor.Open > 0 {
		p.hasOpen = true
		if err := r.claimDue(p, &claim, ordered); err != nil {
			return err
		}
	}
	room := min(p.messagesLeft, int(command.MaxOpenLeases-cursor.Open))
	if queue.Topic == r.Topic && cursor.Next < cursor.End && room > 0 && (!ordered || cursor.Open == 0) {
		if err := r.claimNew(p, &claim, cursor.Next, room); err != nil {
			return err
		}
	}
	if len(claim.Due) > 0 || claim.From < claim.Until {
		p.claims = append(p.claims, claim)
	}
	return nil
}

func (r *receive) claimDue(p *plan, claim *command.Claim, ordered bool) error {
	due, err := r.state.View().DueLeases(fsm.DueQuery{
		Group: r.Group, Topic: r.Topic, Queue: claim.Queue, Ordered: ordered, Now: r.cluster.Now(), Limit: p.messagesLeft,
	})
	for _, offset := range due {
		raw, err := r.recordAtOffset(claim.Queue, offset)
		if err != nil || raw == nil || !p.take(claim.Queue, offset, raw) {
			return err
		}
		claim.Due = append(claim.Due, offset)
	}
	return err
}

func (r *receive) claimNew(p *plan, claim *command.Claim, from int64, limit int) error {
	request := fsm.ReadRequest{Queue: claim.Queue, From: from, MaxMessages: limit, MaxBytes: p.bytesLeft}
	applyFilter(&request, r.filter)
	page, err := r.state.View().Read(request)
	if err != nil {
		return err
	}
	until := page.Next
	for raw := page.Records; len(raw) > 0; {
		m, rest, err := record.Decode(raw)
		if err != nil {
			return err
		}
		size := len(raw) - len(rest)
		if !p.take(claim.Queue, m.QueueOffset, raw[:size:size]) {
			until = m.QueueOffset
			break
		}
		claim.New, raw = append(claim.New, m.QueueOffset), rest
	}
	switch {
	case from < page.Min: // retention has got there first
		p.contended = true
	case len(claim.New) > 0 || p.final || until < page.Max || until-from >= passOverBatch:
		claim.From, claim.Until = from, until
	default:
		p.passedOver = true
	}
	return nil
}

// recordAtOffset returns nil for a message that retention has removed.
func (l *leader) recordAtOffset(queue command.QueueID, offset int64) ([]byte, error) {
	page, err := l.state.View().Read(fsm.ReadRequest{Queue: queue, From: offset, MaxMessages: 1})
	if err != nil || page.Next != offset+1 {
		return nil, err
	}
	return page.Records, nil
}

// retryQuota is how many retries one command admits.
var retryQuota = command.Quota{Messages: 256, Bytes: 2 << 20}

// admitRetries returns the queues of the group's retry topic, unless that is left to a
// member that pulls it, as Java's push consumers do even in POP mode.
func (r *receive) admitRetries() (queues []command.QueueID, _ error) {
	view := r.state.View()
	t, exists := view.Topic(transport.RetryPrefix + r.Group)
	if !exists || t.Perm&transport.PermRead == 0 {
		return nil, nil
	}
	mayHaveNew := false
	for id := range t.ReadQueues {
		queues = append(queues, command.QueueID{Topic: t.Name, ID: id})
		cursor, _ := view.Cursor(r.Group, queues[id])
		mayHaveNew = mayHaveNew || cursor.Next < cursor.End && cursor.Open < command.MaxOpenLeases
	}
	if !mayHaveNew {
		return queues, nil
	}
	if _, pulled := r.puller(r.Group, t.Name); pulled {
		return queues, nil
	}
	_, err := r.log.Apply(&command.AdmitRetries{Group: r.Group, Topic: r.Topic, Quota: retryQuota})
	return queues, err
}
