package routing

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// requestTable passes only between nodes. Its body is the digests of the
	// caller's buckets, and its reply a [page].
	requestTable transport.Code = 9092

	// pageBytes ends a page, after the bucket that passes it. That leaves most
	// of a frame for that bucket and the profile.
	pageBytes = 1 << 20

	// pageTimeout limits each page and not the whole, so that a table of any
	// size arrives over a slow link.
	pageTimeout = 10 * time.Second
)

// page has some of the buckets that differ from the caller's.
type page struct {
	Profile Profile
	Buckets map[int]json.RawMessage // each a list of command.SharedTopic
	More    bool
}

// Serve answers one node's requests for a table or a report, and closes the connection.
func Serve(ctx context.Context, socket net.Conn, t *Table, access AccessSource) {
	conn := remoting.NewConn(socket)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, conn.Close)
	silence := time.AfterFunc(pageTimeout, cancel)
	defer silence.Stop()
	_ = conn.Serve(func(request *remoting.Frame) { // after any failure the caller asks again
		silence.Reset(pageTimeout)
		_ = conn.WaitWritable(ctx)
		if request.Code == requestAccess || request.Code == requestUsers {
			_ = conn.Send(access.answer(request))
		} else {
			_ = conn.Send(t.answer(request))
		}
	})
}

func (t *Table) answer(request *remoting.Frame) *remoting.Frame {
	switch {
	case request.Code != requestTable || len(request.Body) != 8*bucketCount:
		return request.ErrorReply(transport.Errorf(transport.ReplyInvalidParameter, "this is not a request for the table of topics"))
	case t == nil:
		return request.ErrorReply(transport.Errorf(transport.ReplyUnavailable, "this node does not lead"))
	}
	p, size := page{Profile: t.Profile, Buckets: map[int]json.RawMessage{}}, 0
	for i, b := range &t.buckets {
		if b.digest == binary.BigEndian.Uint64(request.Body[8*i:]) {
			continue
		}
		p.More = size >= pageBytes
		if p.More {
			break
		}
		p.Buckets[i] = remoting.EncodeBody(b.list())
		size += len(p.Buckets[i])
	}
	return request.Reply(transport.ReplySuccess, nil, remoting.EncodeBody(p))
}

// fetch returns the table at the other end of a connection, which it closes.
// It asks only for what differs from old, if there is one.
func fetch(ctx context.Context, socket net.Conn, old *Table) (*Table, error) {
	conn := open(socket)
	defer conn.Close()

	t := new(Table)
	if old != nil {
		t.buckets = old.buckets
	}
	for range bucketCount {
		var p page
		err := call(ctx, conn, remoting.NewRequest(requestTable, nil, t.digests()), &p)
		if err == nil {
			err = t.take(p)
		}
		if err != nil {
			return nil, err
		} else if !p.More {
			t.computeVersion()
			return t, nil
		}
	}
	return nil, errors.New("the table has more pages than buckets")
}

func open(socket net.Conn) *remoting.Conn {
	conn := remoting.NewConn(socket)
	go func() {
		_ = conn.Serve(nil) // its calls fail with the cause
	}()
	return conn
}

func call(ctx context.Context, conn *remoting.Conn, request *remoting.Frame, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	reply, err := conn.Call(ctx, request)
	if err == nil {
		err = reply.Err()
	}
	if err == nil {
		err = reply.DecodeBody(answer)
	}
	return err
}

func (t *Table) take(p page) error {
	t.Profile = p.Profile
	for i, encoded := range p.Buckets {
		var topics []command.SharedTopic
		if err := json.Unmarshal(encoded, &topics); err != nil {
			return err
		} else if i < 0 || i >= bucketCount {
			return fmt.Errorf("there is no bucket %d", i)
		}
		t.buckets[i] = bucket{}
		for _, topic := range topics {
			t.buckets[i].add(topic)
		}
	}
	return nil
}
