package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"time"
)

// Client is what a Go client library must do to be tested.
type Client interface {
	Send(send Send) ([]Receipt, error)

	// Subscribe starts a consumer that calls report for each message, before it
	// acknowledges the message. stop ends it in the library's orderly way.
	Subscribe(subscription Subscription, report func(Delivery)) (stop func() error, err error)

	Lookup(lookup Lookup) ([]Delivery, error)
}

// Serve runs each command from standard input on a goroutine of its own, and
// returns when the input ends.
func Serve(client Client) error {
	s := &server{client: client, events: json.NewEncoder(os.Stdout), stops: map[string]func() error{}}
	commands := json.NewDecoder(os.Stdin)
	for {
		var c command
		if err := commands.Decode(&c); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read a command: %w", err)
		}
		go func() { s.emit(s.run(c)) }()
	}
}

type server struct {
	client Client

	mu     sync.Mutex // guards the fields below
	events *json.Encoder
	stops  map[string]func() error // by member
}

func (s *server) run(c command) event {
	result := event{ID: c.ID}
	var err error
	switch {
	case c.Send != nil:
		result.Receipts, err = s.client.Send(*c.Send)
	case c.Lookup != nil:
		result.Found, err = s.client.Lookup(*c.Lookup)
	case c.Subscribe != nil:
		err = s.subscribe(*c.Subscribe)
	case c.Stop != "":
		err = s.stop(c.Stop)
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

func (s *server) subscribe(subscription Subscription) error {
	stop, err := s.client.Subscribe(subscription, func(d Delivery) {
		time.Sleep(rand.N(time.Duration(subscription.MaxWorkMillis)*time.Millisecond + 1))
		d.Member, d.AtMicros = subscription.Member, time.Now().UnixMicro()
		s.emit(event{Delivery: &d})
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops[subscription.Member] = stop
	return nil
}

func (s *server) stop(member string) error {
	s.mu.Lock()
	stop, ok := s.stops[member]
	delete(s.stops, member)
	s.mu.Unlock()
	if !ok {
		return fmt.Errorf("no member %q is running", member)
	}
	return stop()
}

func (s *server) emit(e event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.events.Encode(e); err != nil {
		// Going on would acknowledge messages that the test never hears of.
		log.Panicf("write an event: %v", err)
	}
}
