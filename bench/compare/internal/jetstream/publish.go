package jetstream

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tminusmq/tminus/internal/load"
)

// The operations of a fast batch.
const (
	batchStart  = "0"
	batchAppend = "1"
	batchCommit = "2"
)

// Send publishes with a reply subject, which is what the library's asynchronous
// publish does, less the cost of a future for each message.
func (s *stream) Send(p *load.Request) {
	s.sent++
	id := strconv.FormatUint(s.sent, 10)
	s.mu.Lock()
	s.waiting[s.sent] = p
	s.mu.Unlock()

	var err error
	switch {
	case len(p.Bodies) > 1:
		err = s.publishBatch(id, p.Bodies)
	case p.Due.IsZero():
		err = s.sender.PublishRequest(s.subject, s.inbox+id, p.Bodies[0])
	default:
		// A subject holds one schedule, so each message needs its own.
		err = s.sender.PublishMsg(&nats.Msg{Subject: s.name + ".at." + id, Reply: s.inbox + id, Data: p.Bodies[0], Header: nats.Header{
			"Nats-Schedule":        {"@at " + p.Due.UTC().Format(time.RFC3339Nano)},
			"Nats-Schedule-Target": {s.subject},
		}})
	}
	if err != nil {
		s.finish(s.sent, err)
	}
}

// publishBatch sends a fast batch, which is acknowledged once, as a whole. The
// reply subject carries its id, how often to report progress, what to do about
// a gap, the message's number and the operation.
func (s *stream) publishBatch(id string, bodies [][]byte) error {
	prefix := s.inbox + id + "." + strconv.Itoa(len(bodies)) + ".fail."
	for i, body := range bodies {
		operation := batchAppend
		switch i {
		case 0:
			operation = batchStart
		case len(bodies) - 1:
			operation = batchCommit
		}
		if err := s.sender.PublishRequest(s.subject, prefix+strconv.Itoa(i+1)+"."+operation+".$FI", body); err != nil {
			return err
		}
	}
	return nil
}

// answer takes the server's reply to a publish.
func (s *stream) answer(m *nats.Msg) {
	id, _, _ := strings.Cut(m.Subject[len(s.inbox):], ".")
	number, err := strconv.ParseUint(id, 10, 64)
	switch {
	case err != nil, bytes.Contains(m.Data, []byte(`"type":"ack"`)): // a batch's progress
	case bytes.HasPrefix(m.Data, []byte(`{"stream":`)) && !bytes.Contains(m.Data, []byte(`"error"`)):
		s.finish(number, nil)
	default:
		s.finish(number, fmt.Errorf("the server answered %q with the headers %v", m.Data, m.Header))
	}
}

func (s *stream) finish(number uint64, err error) {
	s.mu.Lock()
	p, ok := s.waiting[number]
	delete(s.waiting, number)
	s.mu.Unlock()
	if !ok {
		return
	}
	if err == nil && !p.Due.IsZero() {
		s.schedules.Add(1)
	}
	p.Done(err)
}
