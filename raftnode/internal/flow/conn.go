// Package flow carries large requests and replies over links of any speed.
//
// TCP alone tells a sender nothing of its progress, because the kernel takes
// megabytes at once. And it fills the queue in front of a slow link, where
// heartbeats then wait for longer than an election timeout. So a [Conn] sends in
// chunks that the other end acknowledges, and keeps only so many under way that
// the queue stays short.
package flow

import (
	"bufio"
	"encoding/binary"
	"errors"
	"net"
	"time"
)

// A frame starts with four bytes. For a chunk they are its size, with ackWanted
// set unless it is small, so that a small request costs no extra packet. Zero is
// the acknowledgement of the oldest chunk that wanted one.
const (
	ackWanted = 1 << 31
	ackFrame  = 0
)

var errOutOfOrder = errors.New("the peer broke the order of requests, acknowledgements and replies")

// Conn is one end of a connection on which the ends alternate: neither writes
// before it has read all that the other has to say. It is for one goroutine,
// except for Close.
type Conn struct {
	net.Conn
	in      *bufio.Reader
	acked   func(bytes int)
	timeout time.Duration

	out      []byte
	window   window
	inFlight []chunk // not yet acknowledged, oldest first

	unread int  // of the chunk that is being read
	ackDue bool // an acknowledgement of that chunk
}

type chunk struct {
	size int
	sent time.Time
}

// New wraps a connection whose other end is wrapped too. acked, unless it is nil,
// is told as written bytes reach the other end.
func New(conn net.Conn, acked func(bytes int)) *Conn {
	return &Conn{Conn: conn, in: bufio.NewReader(conn), acked: acked}
}

// SetTimeout bounds each wait for the other end. A read or write may take any
// time, as long as it makes progress. With 0, as at first, there is no bound.
func (c *Conn) SetTimeout(d time.Duration) { c.timeout = d }

// SetDeadline takes the time that is left as the timeout. This turns the fixed
// time that Raft gives a call into a bound on its stalls.
func (c *Conn) SetDeadline(t time.Time) error {
	c.SetTimeout(time.Until(t))
	return nil
}

func (c *Conn) extendDeadline() error {
	if c.timeout == 0 {
		return nil
	}
	return c.Conn.SetDeadline(time.Now().Add(c.timeout))
}

func (c *Conn) Write(p []byte) (written int, err error) {
	c.window.restartIfIdle(time.Now())
	for written < len(p) {
		for c.window.full() {
			if err := c.awaitAck(); err != nil {
				return written, err
			}
		}
		size := min(len(p)-written, c.window.chunkBytes())
		header := uint32(size)
		if size >= minChunkBytes {
			header |= ackWanted
			c.inFlight = append(c.inFlight, chunk{size, time.Now()})
			c.window.sent(size)
		}
		if err := c.writeFrame(header, p[written:written+size]); err != nil {
			return written, err
		}
		written += size
	}
	return written, nil
}

func (c *Conn) writeFrame(header uint32, data []byte) error {
	if err := c.extendDeadline(); err != nil {
		return err
	}
	c.out = append(binary.BigEndian.AppendUint32(c.out[:0], header), data...)
	_, err := c.Conn.Write(c.out)
	return err
}

func (c *Conn) awaitAck() error {
	if err := c.readHeader(); err != nil {
		return err
	}
	if c.unread > 0 {
		return errOutOfOrder
	}
	return nil
}

// readHeader takes an acknowledgement, or begins a chunk.
func (c *Conn) readHeader() error {
	if err := c.extendDeadline(); err != nil {
		return err
	}
	var header uint32
	if err := binary.Read(c.in, binary.BigEndian, &header); err != nil {
		return err
	}
	if header != ackFrame {
		c.unread, c.ackDue = int(header&^ackWanted), header&ackWanted != 0
		return nil
	}
	if len(c.inFlight) == 0 {
		return errOutOfOrder
	}
	oldest := c.inFlight[0]
	c.inFlight = c.inFlight[1:]
	c.window.acked(oldest, time.Now())
	if c.acked != nil {
		c.acked(oldest.size)
	}
	return nil
}

func (c *Conn) Read(p []byte) (int, error) {
	for c.unread == 0 {
		if err := c.readHeader(); err != nil {
			return 0, err
		}
	}
	if err := c.extendDeadline(); err != nil {
		return 0, err
	}
	n, err := c.in.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	if err == nil && c.unread == 0 && c.ackDue {
		err = c.writeFrame(ackFrame, nil)
	}
	return n, err
}
