package console

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
)

var screenshot = flag.Bool("screenshot", false, "make docs/console.png anew, which takes a minute")

func TestScreenshot(t *testing.T) {
	if !*screenshot {
		t.Skip("this runs only with -screenshot")
	}
	s := newScene(t, "")
	s.runShop(t, 53*time.Second)
	page := s.open(t, "/")
	page.Resize(1280, 1020)
	page.Prefer("light")
	page.See("in the next hour", "last minute; worst", "in analytics", "Leader")
	require.NoError(t, os.WriteFile(docs+"console.png", page.Screenshot(), 0o600))
}

// runShop plays a shop's traffic until the test ends, and returns after warmUp.
func (s scene) runShop(t *testing.T, warmUp time.Duration) {
	for _, topic := range []string{"unpaid-orders", "reminders"} {
		require.NoError(t, s.client.CreateTopic(t.Context(), topic, 4))
	}
	s.abandon(t, "reminders", "analytics")
	s.consume(t, "reminders", "mailer", accept)
	s.consume(t, "unpaid-orders", "billing", func(m *client.Message) error {
		if rand.N(500) == 0 {
			return giveUp(m)
		}
		return nil
	})
	send := func(topic string, when client.SendOption) {
		order := fmt.Sprint("order-", rand.N(1_000_000))
		s.client.SendAsync(context.WithoutCancel(t.Context()), topic, fmt.Appendf(nil, `{"order": %q}`, order), when, client.Keys(order))
	}
	remind := func() { // two waves on a steady flow
		minutes := []float64{60 * rand.Float64(), 14 + 4*rand.NormFloat64(), 42 + 2.5*rand.NormFloat64()}[rand.N(3)]
		send("reminders", client.After(time.Duration(max(minutes, 1)*float64(time.Minute))))
	}
	start := time.Now()
	go func() {
		for ticks := time.Tick(20 * time.Millisecond); t.Context().Err() == nil; <-ticks {
			for range int(2 + math.Sin(time.Since(start).Seconds()/5) + rand.Float64()) {
				remind()
				remind()
				send("reminders", client.After(rand.N(4*time.Second)))
				send("unpaid-orders", client.Level(1+rand.N(2)))
			}
		}
	}()
	time.Sleep(warmUp) // the charts need a past
}
