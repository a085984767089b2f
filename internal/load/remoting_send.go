package load

import (
	"context"
	"strconv"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// memberBytes is room enough for what a batch adds to each body.
const memberBytes = 96

// Send makes the requests that the stock Java producer makes.
func (t *remotingTopics) Send(p *Request) {
	queue := t.queue(t.requests)
	t.requests++
	header := remoting.SendHeader{
		ProducerGroup: group, Topic: queue.Topic, QueueID: queue.QueueID,
		Template: transport.TemplateTopic, TemplateQueues: queuesPerTopic,
		BornMillis: time.Now().UnixMilli(), Properties: t.nextProperties(p),
	}
	code, body := remoting.RequestSendCompact, p.Bodies[0]
	if len(p.Bodies) > 1 {
		code, header.Batch = remoting.RequestSendBatch, true
		body = make([]byte, 0, len(p.Bodies)*(len(body)+memberBytes))
		for _, member := range p.Bodies {
			body = record.AppendBatch(body, record.BatchMember{Properties: t.nextProperties(p), Body: member})
		}
	}
	// Large bodies could otherwise pile up until the connection is given up.
	_ = t.conn.WaitWritable(context.Background()) // if it has ended, the call says so
	t.conn.Go(t.request(code, &header, body), callTimeout, func(reply *remoting.Frame, err error) {
		if err == nil {
			err = reply.Err()
		}
		p.Done(err)
	})
}

// nextProperties gives a message a unique key of the stock length, and its delay.
func (t *remotingTopics) nextProperties(p *Request) record.Properties {
	t.messages++
	const sixteenDigits = 1e15
	b := strconv.AppendInt(append(t.scratch[:0], t.keyPrefix...), sixteenDigits+int64(t.messages), 10)
	b = append(b, "\x02WAIT\x01true\x02"...)
	switch {
	case p.Level > 0:
		b = append(strconv.AppendInt(append(b, record.PropertyDelayLevel+"\x01"...), int64(p.Level), 10), 2)
	case !p.Due.IsZero():
		b = append(strconv.AppendInt(append(b, record.PropertyDueMillis+"\x01"...), p.Due.UnixMilli(), 10), 2)
	}
	t.scratch = b
	return record.Properties(b)
}
