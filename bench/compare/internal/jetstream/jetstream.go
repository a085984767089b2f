// Package jetstream makes NATS JetStream a [load.Broker].
//
// A topic is a stream of files with three replicas and message schedules. The
// client takes the shortest way that NATS offers: it connects to the stream's
// leader, pipelines its publishes, and consumes there without acknowledging.
package jetstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/tminusmq/tminus/internal/load"
)

// Replicas is the number of copies of a stream.
const Replicas = 3

const (
	// prefetchMessages matches what a Remoting consumer asks of four queues.
	prefetchMessages = 4096

	// placements bounds the tries to have a consumer placed on the leader. Each
	// succeeds one time in three.
	placements = 50
)

// Broker is a NATS cluster.
type Broker struct {
	URLs map[string]string // by server name
}

type stream struct {
	name     string
	subject  string // where consumers read
	inbox    string // the start of every reply subject
	sender   *nats.Conn
	reader   *nats.Conn
	api      js.JetStream
	handle   js.Stream
	consumer js.Consumer

	schedules atomic.Int64 // how many have been acknowledged
	sent      uint64       // belongs to the goroutine that sends

	mu      sync.Mutex // guards waiting; held while calling nothing
	waiting map[uint64]*load.Request
}

// Open implements [load.Broker].
func (b Broker) Open(ctx context.Context, name string, topics int) (_ load.Topics, err error) {
	if topics != 1 {
		return nil, fmt.Errorf("NATS is measured with one topic, not %d", topics)
	}
	leader, err := b.create(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &stream{name: name, subject: name + ".due", inbox: nats.NewInbox() + ".", waiting: make(map[uint64]*load.Request)}
	if err := s.connect(ctx, leader, b.URLs[leader]); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// create makes a stream, and returns the name of its leader.
func (b Broker) create(ctx context.Context, name string) (leader string, err error) {
	conn, err := nats.Connect(strings.Join(slices.Collect(maps.Values(b.URLs)), ","))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	api, err := js.New(conn)
	if err != nil {
		return "", err
	}
	made, err := api.CreateStream(ctx, js.StreamConfig{
		Name: name, Subjects: []string{name + ".>"}, Storage: js.FileStorage, Replicas: Replicas,
		AllowMsgSchedules: true, AllowBatchPublish: true,
	})
	if err != nil {
		return "", err
	}
	if cluster := made.CachedInfo().Cluster; cluster != nil && cluster.Leader != "" {
		return cluster.Leader, nil
	}
	return "", errors.New("the stream has no leader")
}

func (s *stream) connect(ctx context.Context, leader, url string) (err error) {
	if s.sender, err = nats.Connect(url, nats.NoReconnect()); err != nil {
		return err
	}
	if s.reader, err = nats.Connect(url, nats.NoReconnect()); err != nil {
		return err
	}
	if _, err := s.sender.Subscribe(s.inbox+">", s.answer); err != nil {
		return err
	}
	if s.api, err = js.New(s.reader); err != nil {
		return err
	}
	if s.handle, err = s.api.Stream(ctx, s.name); err != nil {
		return err
	}
	// The server picks a consumer's node at random. On a follower, each message
	// would make two more hops than a Remoting consumer's does.
	for range placements {
		s.consumer, err = s.handle.CreateConsumer(ctx, js.ConsumerConfig{
			FilterSubject: s.subject, AckPolicy: js.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: load.MaxDuration,
		})
		if err != nil {
			return err
		}
		info := s.consumer.CachedInfo()
		if info.Cluster != nil && info.Cluster.Leader == leader {
			return nil
		}
		if err := s.handle.DeleteConsumer(ctx, info.Name); err != nil {
			return err
		}
	}
	return errors.New("no consumer was placed on the stream's leader")
}

// Visible leaves out the schedules, which take sequence numbers of their own.
func (s *stream) Visible(ctx context.Context) (int64, error) {
	info, err := s.handle.Info(ctx)
	if err != nil {
		return 0, err
	}
	return int64(info.State.LastSeq) - s.schedules.Load(), nil
}

func (s *stream) Consume(ctx context.Context, receive func(body []byte)) error {
	consuming, err := s.consumer.Consume(func(m js.Msg) { receive(m.Data()) }, js.PullMaxMessages(prefetchMessages))
	if err != nil {
		return err
	}
	defer consuming.Stop()
	select {
	case <-consuming.Closed():
		return errors.New("the server has ended the consumer")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stream) Delete(ctx context.Context) error { return s.api.DeleteStream(ctx, s.name) }

func (s *stream) Close() {
	s.sender.Close()
	s.reader.Close()
}
