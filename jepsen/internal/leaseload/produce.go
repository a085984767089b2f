package leaseload

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	sendPause     = 40 * time.Millisecond
	messageGroups = 8
	maxBodyBytes  = 200

	// One message in so many is delayed, is poison, or is sent again although it was accepted.
	delayOdds, poisonOdds, repeatOdds = 3, 30, 10

	// poisonTag marks the messages that every consumer fails on, so that they run out of attempts.
	poisonTag = "poison"
)

type producer struct {
	client
	sequence int // of its last message
}

func (p *producer) run(ctx context.Context) {
	defer p.session.close()
	for ctxtime.Sleep(ctx, sendPause) {
		p.send(ctx, p.newMessage())
	}
}

func (p *producer) newMessage() *wire.Message {
	p.sequence++
	system := &wire.SystemProperties{MessageId: fmt.Sprintf("%s-%d", p.name, p.sequence), MessageType: wire.MessageType_NORMAL}
	switch {
	case p.fifo:
		system.MessageType = wire.MessageType_FIFO
		system.MessageGroup = new(fmt.Sprint("account", p.random.IntN(messageGroups)))
	case p.oneIn(delayOdds):
		system.MessageType = wire.MessageType_DELAY
		system.DeliveryTimestamp = timestamppb.New(time.Now().Add(p.between(100*time.Millisecond, 2*time.Second)))
	}
	if p.oneIn(poisonOdds) {
		system.Tag = new(poisonTag)
	}
	body := make([]byte, 1+p.random.IntN(maxBodyBytes))
	for i := range body {
		body[i] = byte(p.random.Uint32())
	}
	m := &wire.Message{Topic: &wire.Resource{Name: p.topic}, SystemProperties: system, Body: body}
	if len(p.clusters) > 1 && !p.fifo {
		// Without it, a repeat goes to another Raft group while the first one's is down.
		m.UserProperties = map[string]string{record.PropertyIdempotencyKey: system.GetMessageId()}
	}
	return m
}

// send repeats a request whose outcome is unknown until one is done.
func (p *producer) send(ctx context.Context, m *wire.Message) {
	system := m.GetSystemProperties()
	send := history.LeaseSend{ID: system.GetMessageId(), Digest: digest(m.GetBody()), MessageGroup: system.GetMessageGroup()}
	if due := system.GetDeliveryTimestamp(); due != nil {
		send.Due = p.recorder.At(due.AsTime())
	}
	request := func(ctx context.Context, service wire.MessagingServiceClient) (*wire.Status, error) {
		reply, err := service.SendMessage(ctx, &wire.SendMessageRequest{Messages: []*wire.Message{m}})
		return reply.GetStatus(), err
	}

	send.Start = p.recorder.Now()
	send.Outcome = p.session.call(ctx, request).outcome
	for send.Outcome == history.Unknown && ctxtime.Sleep(ctx, retryPause) {
		send.Repeats++
		if p.session.call(ctx, request).outcome == history.Done {
			send.Outcome = history.Done
		}
	}
	send.End = p.recorder.Now()

	// Faults lose few replies, so some are treated as lost.
	if send.Outcome == history.Done && p.oneIn(repeatOdds) {
		send.Repeats++
		p.session.close()
		p.session.call(ctx, request)
		p.progress.repeated.Add(1)
	}
	if send.Outcome == history.Done && send.Due != 0 {
		p.progress.delayed.Add(1)
	}
	p.record(func(l *history.Leases) { l.Sends = append(l.Sends, send) })
}

func digest(body []byte) uint32 { return crc32.ChecksumIEEE(body) }
