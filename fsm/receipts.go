package fsm

import (
	"net/netip"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// IdempotencyWindow is how long, at least, an idempotency key is
// remembered. Receipts are filed by periods of this length, and those of the
// present and the previous period are kept: forgetting is one range deletion.
const IdempotencyWindow = 10 * time.Minute

// Receipt says where a [Send] put its messages.
type Receipt struct {
	QueueID     int32
	QueueOffset int64     // of the first message; if that is delayed, where it is parked
	Due         time.Time // of the first message; zero if it is not delayed
	Host        netip.AddrPort
	Positions   []int64 // of each message; with Host they make the message ids
	Replaced    int     // how many pending messages were cancelled in their favour
}

func (r *Receipt) code(c *codec.Codec) {
	codec.Int(c, &r.QueueID)
	codec.Int(c, &r.QueueOffset)
	codeTime(c, &r.Due)
	codec.Host(c, &r.Host)
	codec.List(c, &r.Positions, codec.Int)
	codec.Int(c, &r.Replaced)
}

func codeTime(c *codec.Codec, t *time.Time) {
	nanos := unixNanos(*t)
	codec.Int(c, &nanos)
	*t = fromNanos(nanos)
}

// receiptPeriod counts from 1, so that every period has a previous one.
func receiptPeriod(now int64) int64 { return 1 + now/int64(IdempotencyWindow) }

// attempt names a command that a client may repeat. An empty key names none.
type attempt struct {
	kind       kind
	topic, key string
}

func (a attempt) topicReceipts(period int64) key {
	return append(newKey(spaceReceipt).int64(period), byte(a.kind)).text(a.topic)
}

func (a attempt) receiptKey(period int64) key { return a.topicReceipts(period).text(a.key) }

func (b *batch) findReceipt(a attempt, answer codec.Func) bool {
	period := receiptPeriod(b.now)
	return a.key != "" && (b.get(a.receiptKey(period), answer) || b.get(a.receiptKey(period-1), answer))
}

func (b *batch) keepReceipt(a attempt, answer codec.Func) {
	if a.key != "" {
		b.put(a.receiptKey(receiptPeriod(b.now)), answer)
	}
}

func (b *batch) forgetReceipts(now int64) {
	all := newKey(spaceReceipt)
	b.deleteAll(span{from: all, until: all.int64(receiptPeriod(now) - 1)})
}

// forgetReceiptsOf keeps a deleted topic's receipts from answering for a new one of its name.
func (b *batch) forgetReceiptsOf(topic string) {
	period := receiptPeriod(b.now)
	for _, kind := range []kind{kindSend, kindAmend} {
		b.deleteAll(prefixed(attempt{kind: kind, topic: topic}.topicReceipts(period - 1)))
		b.deleteAll(prefixed(attempt{kind: kind, topic: topic}.topicReceipts(period)))
	}
}
