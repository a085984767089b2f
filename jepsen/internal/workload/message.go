package workload

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	maxBodyBytes = 200

	// One body in so many is large enough for its Raft entry to span several blocks of the disk.
	largeBodyOdds  = 40
	largeBodyBytes = 9000
)

// message is what a producer makes up. Its id travels as its business key,
// which both kinds of producer can set.
type message struct {
	id    string
	tag   string
	body  []byte
	level int
	delay time.Duration // free, if the level is 0
	kind  history.Kind
}

// newMessage returns a plain message without a delay.
func (p *process) newMessage() message {
	p.sequence++
	m := message{
		id: fmt.Sprintf("%s-%d", p.name, p.sequence), tag: fmt.Sprint("tag", p.random.IntN(10)),
		body: make([]byte, 1+p.random.IntN(maxBodyBytes)),
	}
	if p.random.IntN(largeBodyOdds) == 0 {
		m.body = make([]byte, largeBodyBytes)
	}
	for i := range m.body {
		m.body[i] = byte(p.random.Uint32())
	}
	return m
}

// request returns a raw send of m.
func (m message) request(queue int32) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestSend, m.header(queue), m.body)
}

func (m message) header(queue int32) *remoting.SendHeader {
	header := &remoting.SendHeader{
		ProducerGroup: producerGroup, Topic: Topic, Template: transport.TemplateTopic, QueueID: queue, BornMillis: time.Now().UnixMilli(),
		Properties: record.Properties("").With(record.PropertyUniqueKey, m.uniqueKey()).
			With(record.PropertyKeys, m.id).With(record.PropertyTags, m.tag),
	}
	if m.level > 0 {
		header.Properties = header.Properties.With(record.PropertyDelayLevel, strconv.Itoa(m.level))
	} else if m.delay > 0 {
		header.Properties = header.Properties.With("TIMER_DELAY_MS", strconv.FormatInt(m.delay.Milliseconds(), 10))
	}
	if m.kind == history.Committed || m.kind == history.Aborted {
		header.SysFlag = record.FlagPrepared
		header.Properties = header.Properties.With(record.PropertyTransaction, "true").With(record.PropertyProducerGroup, producerGroup)
	}
	return header
}

func (m message) uniqueKey() string { return "unique-" + m.id }

func digest(keys, tag string, body []byte) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s|%s|%s", keys, tag, body))
}

// readOf returns a record as the history knows it, read now.
func (w *Workload) readOf(r *record.Record) history.Read {
	// The keys are cloned, or the history would keep all properties alive.
	keys := strings.Clone(strings.TrimSpace(r.Properties.Get(record.PropertyKeys)))
	return history.Read{
		At: w.recorder.Now(), ID: keys, Digest: digest(keys, r.Properties.Get(record.PropertyTags), r.Body),
		Queue: r.QueueID, Offset: r.QueueOffset, Stored: w.recorder.At(time.UnixMilli(r.StoreMillis)),
	}
}
