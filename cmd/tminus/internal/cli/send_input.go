package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/compose"
)

// maxLineBytes has room for the largest body with every byte escaped as JSON.
const maxLineBytes = 7 * client.MaxBodyBytes

// outgoing is one message that has been read.
type outgoing struct {
	line    int // 0 unless the input is lines
	body    []byte
	options []client.SendOption
	isPast  bool // its time had passed when it was read
}

// messageSource passes messages to yield until that returns false.
type messageSource func(yield func(outgoing) bool) error

// each calls send for every message until ctx ends. A read of standard input
// cannot be interrupted, so it is left behind in a goroutine of its own.
func (source messageSource) each(ctx context.Context, send func(outgoing)) error {
	messages, ended := make(chan outgoing), make(chan error, 1)
	go func() {
		ended <- source(func(m outgoing) bool {
			select {
			case messages <- m:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	for ctx.Err() == nil {
		select {
		case m := <-messages:
			send(m)
		case err := <-ended:
			if ctx.Err() == nil {
				return err
			}
		case <-ctx.Done():
		}
	}
	return errors.New("interrupted before the end of the input")
}

// readWhole takes all of r, unchanged, as one body.
func readWhole(r io.Reader, e compose.Envelope) messageSource {
	return func(yield func(outgoing) bool) error {
		body, err := io.ReadAll(io.LimitReader(r, client.MaxBodyBytes+1))
		if err != nil {
			return err
		}
		if len(body) > client.MaxBodyBytes {
			return fmt.Errorf("the input has more than %d bytes, which is the limit for a body", client.MaxBodyBytes)
		}
		options, err := sendOptions(e)
		if err == nil {
			yield(outgoing{body: body, options: options, isPast: isPast(e)})
		}
		return err
	}
}

// lineParser turns a line into a body, and adds what the line says to defaults.
type lineParser func(line []byte, defaults compose.Envelope) ([]byte, compose.Envelope, error)

func parsePlainLine(line []byte, defaults compose.Envelope) ([]byte, compose.Envelope, error) {
	return bytes.Clone(line), defaults, nil
}

// readLines takes each line of r that is not blank as a message, and stops at
// the first that is wrong.
func readLines(r io.Reader, defaults compose.Envelope, parse lineParser) messageSource {
	return func(yield func(outgoing) bool) error {
		lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxLineBytes)
		number := 1
		for ; lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			m := outgoing{line: number}
			body, e, err := parse(lines.Bytes(), defaults)
			if err == nil {
				m.body, m.isPast = body, isPast(e)
				m.options, err = sendOptions(e)
			}
			if err != nil {
				return atLine(number, err)
			}
			if !yield(m) {
				return nil
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return atLine(number, fmt.Errorf("it is too long; a body has at most %d bytes", client.MaxBodyBytes))
		}
		return lines.Err()
	}
}
