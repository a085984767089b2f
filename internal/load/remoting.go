package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// queuesPerTopic is what a topic gets when a stock producer creates it.
	queuesPerTopic = 4

	group       = "tminus-bench"
	callTimeout = 30 * time.Second
	dialTimeout = 5 * time.Second

	// adminInFlight is how many requests about topics are under way at once.
	adminInFlight = 64
)

// Remoting is a [Broker] that speaks RocketMQ's protocol. It makes only requests
// that stock clients make, to the master of the first broker name.
type Remoting struct {
	NameServers []string
	Form        remoting.Form
	Dialer      remoting.Dialer
}

// Open implements [Broker].
func (b Remoting) Open(ctx context.Context, name string, topics int) (Topics, error) {
	t := &remotingTopics{form: b.Form, dialer: b.Dialer, keyPrefix: make([]byte, 8)}
	rand.Read(t.keyPrefix)
	t.keyPrefix = fmt.Appendf(nil, "%s\x01%X", record.PropertyUniqueKey, t.keyPrefix)
	for i := range topics {
		t.names = append(t.names, name+"-"+strconv.Itoa(i))
	}
	var err error
	if t.nameServer, t.master, err = b.Find(ctx); err != nil {
		return nil, err
	}
	if t.conn, err = dial(ctx, t.dialer, t.master); err != nil {
		return nil, err
	}
	err = each(ctx, len(t.names), func(ctx context.Context, i int) error {
		_, err := call(ctx, t.conn, t.request(remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{
			Topic: t.names[i], ReadQueues: queuesPerTopic, WriteQueues: queuesPerTopic, Perm: transport.PermRead | transport.PermWrite,
		}, nil))
		return err
	})
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Find returns the first name server that knows a master, and that master.
func (b Remoting) Find(ctx context.Context) (nameServer, master string, err error) {
	failures := []error{errors.New("no name server knows a broker that takes sends")}
	for _, nameServer := range b.NameServers {
		master, err := b.askForMaster(ctx, nameServer)
		if err == nil {
			return nameServer, master, nil
		}
		failures = append(failures, fmt.Errorf("(%s: %w)", nameServer, err))
	}
	return "", "", errors.Join(failures...)
}

func (b Remoting) askForMaster(ctx context.Context, nameServer string) (string, error) {
	conn, err := dial(ctx, b.Dialer, nameServer)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	reply, err := call(ctx, conn, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
	if err != nil {
		return "", err
	}
	var info transport.ClusterInfo
	if err := remoting.DecodeReply(reply, &info); err != nil {
		return "", fmt.Errorf("read the list of brokers: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(info.Brokers)) {
		if master, ok := info.Brokers[name].Addresses[0]; ok {
			return master, nil
		}
	}
	return "", errors.New("it lists no master")
}

func dial(ctx context.Context, dialer remoting.Dialer, address string) (*remoting.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return dialer.Dial(ctx, address, nil)
}

func call(ctx context.Context, conn *remoting.Conn, request *remoting.Frame) (*remoting.Frame, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply, reply.Err()
}

// each calls do for 0 to count-1, several at a time, until one fails.
func each(ctx context.Context, count int, do func(context.Context, int) error) error {
	calls, callCtx := errgroup.WithContext(ctx)
	calls.SetLimit(adminInFlight)
	for i := 0; i < count && callCtx.Err() == nil; i++ {
		calls.Go(func() error { return do(callCtx, i) })
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

type remotingTopics struct {
	form               remoting.Form
	dialer             remoting.Dialer
	nameServer, master string
	names              []string
	conn               *remoting.Conn // for all but pulls

	// The rest belongs to the goroutine that sends.
	keyPrefix          []byte // the properties, up to the middle of the unique key
	requests, messages int
	scratch            []byte
}

func (t *remotingTopics) request(code transport.Code, header remoting.Header, body []byte) *remoting.Frame {
	request := remoting.NewRequest(code, header, body)
	request.Form = t.form
	return request
}

func (t *remotingTopics) queues() int { return len(t.names) * queuesPerTopic }

func (t *remotingTopics) queue(i int) remoting.QueueHeader {
	return remoting.QueueHeader{Topic: t.names[i%len(t.names)], QueueID: int32(i / len(t.names) % queuesPerTopic)}
}

func (t *remotingTopics) Visible(ctx context.Context) (int64, error) {
	var sum atomic.Int64
	err := each(ctx, t.queues(), func(ctx context.Context, i int) error {
		reply, err := call(ctx, t.conn, t.request(remoting.RequestMaxOffset, new(t.queue(i)), nil))
		if err != nil {
			return err
		}
		var end remoting.OffsetReply
		err = reply.Decode(&end)
		sum.Add(end.Offset)
		return err
	})
	return sum.Load(), err
}

func (t *remotingTopics) Delete(ctx context.Context) error {
	nameServer, err := dial(ctx, t.dialer, t.nameServer)
	if err != nil {
		return err
	}
	defer nameServer.Close()
	return each(ctx, len(t.names), func(ctx context.Context, i int) error {
		topic := &remoting.TopicHeader{Topic: t.names[i]}
		_, err := call(ctx, t.conn, t.request(remoting.RequestDeleteTopic, topic, nil))
		if err == nil {
			_, err = call(ctx, nameServer, t.request(remoting.RequestDeleteRoute, topic, nil))
		}
		return err
	})
}

func (t *remotingTopics) Close() { t.conn.Close() }
