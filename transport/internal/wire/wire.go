// Package wire holds what the decoders of records and of frames share.
package wire

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/tminusmq/tminus/transport"
)

// Cursor reads big-endian values from a slice. After a read that does not
// fit, all reads give zeros, so a decoder checks Short once, at its end.
type Cursor struct {
	Rest  []byte
	Short bool
}

// Take returns the next n bytes.
func (c *Cursor) Take(n int) []byte {
	if n < 0 || n > len(c.Rest) {
		c.Rest, c.Short = nil, true
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// number takes the bytes of a number.
func (c *Cursor) number(size int) []byte {
	taken := c.Take(size)
	if !c.Short {
		return taken
	}
	return zeros[:size]
}

var zeros [8]byte

func (c *Cursor) Uint8() uint8 { return c.number(1)[0] }
func (c *Cursor) Int16() int16 { return int16(binary.BigEndian.Uint16(c.number(2))) }
func (c *Cursor) Int32() int32 { return int32(binary.BigEndian.Uint32(c.number(4))) }
func (c *Cursor) Int64() int64 { return int64(binary.BigEndian.Uint64(c.number(8))) }

// Malformed returns the error for bytes that cannot be decoded as what they should be.
func Malformed(what, format string, args ...any) error {
	return fmt.Errorf("%w %s: %s", transport.ErrMalformed, what, fmt.Sprintf(format, args...))
}

func (c *Cursor) Host(ipv6 bool) netip.AddrPort {
	size := 4
	if ipv6 {
		size = 16
	}
	addr, _ := netip.AddrFromSlice(c.Take(size)) // fails only on a short cursor
	return netip.AddrPortFrom(addr.Unmap(), uint16(c.Int32()))
}
