package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/transport"
)

// sendsInFlight is how many lines are sent ahead of the oldest receipt.
const sendsInFlight = 256

type sendCommand struct {
	servers    *serverFlag
	defaults   compose.Envelope
	level      int
	properties []string
	input      string
	json       bool
	timeout    durationFlag
}

func newSendCommand() *cobra.Command {
	s := &sendCommand{timeout: durationFlag(callTimeout)}
	cmd := &cobra.Command{
		Use:   "send [flags] TOPIC [BODY]",
		Short: "Send messages, now or with a delay",
		Long: `Send BODY to TOPIC or, without BODY, one message for each line of standard input.

With --json, each line is an object with "body" or "bodyBase64", and any of "tag",
"keys", "properties", "level", "after", "at", "replace", "orderKey" and
"idempotencyKey", which take the place of the flags. The output of
"tminus consume --json" is such input.`,
		Example: `  tminus send --level 2 orders "hello"
  tminus send --after 90m --key order-17 orders "is it paid?"
  tminus send --after 2m --replace lot-7 auctions "sold for 120"
  tminus send --input raw images < photo.jpg
  echo '{"body":"happy new year","at":"2027-01-01T00:00:00Z"}' | tminus send --json greetings`,
		Args: takes("TOPIC", "[BODY]"),
		RunE: s.run,
	}
	s.servers = addServerFlag(cmd)
	flags := cmd.Flags()
	flags.IntVarP(&s.level, "level", "l", 0, "delay by level `N`; \"tminus status\" lists the levels")
	flags.StringVar((*string)(&s.defaults.After), "after", "", "delay by a `DURATION` such as 30s, 90m or 1d12h")
	flags.StringVar((*string)(&s.defaults.At), "at", "", "delay until a `TIME` such as 2027-01-01T09:00:00+01:00; local if it has no zone, and now if it has passed")
	flags.StringVarP(&s.defaults.Tag, "tag", "t", "", "a `TAG` for consumers to filter by")
	flags.StringArrayVarP(&s.defaults.Keys, "key", "k", nil, "a business `KEY` to find the message by; may be repeated")
	flags.StringVar((*string)(&s.defaults.Replace), "replace", "", "add a business `KEY`, and cancel the pending messages that have it")
	flags.StringArrayVarP(&s.properties, "property", "p", nil, "a property, as `NAME=VALUE`; may be repeated")
	flags.StringVar((*string)(&s.defaults.OrderKey), "order-key", "", "keep the messages that have this `KEY` in order")
	flags.StringVar((*string)(&s.defaults.IdempotencyKey), "idempotency-key", "", "store nothing if this `KEY` was sent in the last 10 minutes")
	flags.StringVar(&s.input, "input", "", "the `FORM` of standard input: lines, json, or raw for one body (default lines, or json with --json)")
	flags.BoolVar(&s.json, "json", false, "read and write JSON lines")
	flags.Var(&s.timeout, "timeout", "how long to try each message")
	return cmd
}

func (s *sendCommand) run(cmd *cobra.Command, args []string) error {
	if err := transport.CheckTopic(args[0]); err != nil {
		return usageError{err}
	}
	if err := s.checkFlags(cmd); err != nil {
		return usageError{err}
	}
	messages, err := s.source(cmd.InOrStdin(), args[1:])
	if err != nil {
		return usageError{err}
	}
	c, err := s.servers.connect(cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	return s.sendAll(cmd, c, args[0], messages)
}

// checkFlags completes s.defaults, and finds mistakes before input is read.
func (s *sendCommand) checkFlags(cmd *cobra.Command) error {
	if err := checkNotEmpty(cmd, "after", "at", "replace", "order-key", "idempotency-key"); err != nil {
		return err
	}
	if s.timeout == 0 {
		return errors.New("--timeout must be more than 0")
	}
	if cmd.Flag("level").Changed {
		s.defaults.Level = &s.level
	}
	s.defaults.Properties = map[string]compose.Scalar{}
	for _, property := range s.properties {
		name, value, ok := strings.Cut(property, "=")
		if !ok {
			return fmt.Errorf("--property %.40q is not NAME=VALUE", property)
		}
		s.defaults.Properties[name] = compose.Scalar(value)
	}
	_, err := sendOptions(s.defaults)
	return err
}

func (s *sendCommand) source(stdin io.Reader, body []string) (messageSource, error) {
	form := s.input
	if s.json {
		form = cmp.Or(form, "json")
	}
	switch {
	case len(body) > 0 && s.input != "":
		return nil, errors.New("--input is for standard input; leave it out, or leave out BODY")
	case len(body) > 0:
		return readWhole(strings.NewReader(body[0]), s.defaults), nil
	case form == "raw":
		return readWhole(stdin, s.defaults), nil
	case s.defaults.IdempotencyKey != "":
		return nil, errors.New(`one --idempotency-key for many lines would drop all but the first; give each JSON line its own "idempotencyKey"`)
	case s.defaults.Replace != "":
		return nil, errors.New(`one --replace for many lines would cancel all but one; give each JSON line its own "replace"`)
	case form == "json":
		return readLines(stdin, s.defaults, compose.ParseJSON), nil
	case form == "lines" || form == "":
		return readLines(stdin, s.defaults, parsePlainLine), nil
	default:
		return nil, fmt.Errorf("--input %.40q is not lines, json or raw", form)
	}
}

// attempt is one message on its way.
type attempt struct {
	line   int
	isPast bool
	future *client.Future
	cancel context.CancelFunc
}

// sendAll sends until the input ends, something fails or the user interrupts.
// Whatever has been sent by then is seen through and reported, in input order.
func (s *sendCommand) sendAll(cmd *cobra.Command, c *client.Client, topic string, messages messageSource) error {
	reading, stopReading := context.WithCancel(cmd.Context())
	defer stopReading()
	attempts := make(chan attempt, sendsInFlight)
	var inputErr error
	go func() {
		defer close(attempts)
		inputErr = messages.each(reading, func(m outgoing) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(reading), time.Duration(s.timeout))
			attempts <- attempt{m.line, m.isPast, c.SendAsync(ctx, topic, m.body, m.options...), cancel}
		})
	}()

	report := sendReport{out: cmd.OutOrStdout(), topic: topic, json: s.json}
	for a := range attempts {
		receipt, err := a.future.Wait()
		a.cancel()
		report.add(a.line, a.isPast, receipt, err)
		if report.err() != nil {
			stopReading()
		}
	}
	if report.count == 0 && inputErr == nil {
		cmd.PrintErrln("tminus: standard input held no message, so nothing was sent")
	}
	return cmp.Or(report.err(), inputErr)
}
