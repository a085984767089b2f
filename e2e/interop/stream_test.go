//go:build interop

package interop

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

// streamPace is the time between the beginnings of two sends.
const streamPace = 100 * time.Millisecond

// stream is a stock producer that sends at a steady pace, whether or not
// earlier sends have ended, and a stock push consumer of what it sends.
type stream struct {
	*scene
	consumer member
	stop     func() // waits for the sends under way

	mu    sync.Mutex // guards sends
	sends []timedSend
}

// timedSend is one send. Its body is its place in the stream.
type timedSend struct {
	began, ended time.Time // ended is zero while it is under way
	err          error
}

// startStockStreams starts a stream for Go and one for Java, and waits until both flow.
func startStockStreams(t *testing.T, on target) []*stream {
	return startStreams(t, on, stockGoClient(t), javaClient(t, "java-5", java5))
}

func startStreams(t *testing.T, on target, clients ...client) (streams []*stream) {
	for _, with := range clients {
		s := &stream{scene: newScene(t, on, with, with.launch(t, on))}
		s.warmUp()
		s.consumer = s.join("a", driver.Subscription{})
		s.consumer.await(1)
		s.stop = inBackground(t, s.run)
		streams = append(streams, s)
	}
	return streams
}

// inBackground runs work until stop is called or the test ends.
func inBackground(t *testing.T, work func(stopping context.Context)) (stop func()) {
	stopping, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(stopping) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (s *stream) run(stopping context.Context) {
	var underWay sync.WaitGroup
	defer underWay.Wait()
	for i, pace := 0, time.Tick(streamPace); stopping.Err() == nil; i++ {
		s.mu.Lock()
		s.sends = append(s.sends, timedSend{began: time.Now()})
		s.mu.Unlock()
		underWay.Go(func() {
			_, err := s.process.Send(s.t.Context(), driver.Send{Mode: driver.Sync, Topic: s.topic, Messages: plain(strconv.Itoa(i))})
			s.mu.Lock()
			defer s.mu.Unlock()
			s.sends[i].ended, s.sends[i].err = time.Now(), err
		})
		<-pace
	}
}

// awaitSends returns the first three seconds' worth of sends to begin after a
// time, once they have ended.
func (s *stream) awaitSends(after time.Time) (sends []timedSend) {
	s.t.Helper()
	const count = int(3 * time.Second / streamPace)
	s.eventually("sends by "+s.client.name, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		first := slices.IndexFunc(s.sends, func(send timedSend) bool { return send.began.After(after) })
		if first < 0 || len(s.sends) < first+count {
			return false
		}
		sends = slices.Clone(s.sends[first : first+count])
		return !slices.ContainsFunc(sends, func(send timedSend) bool { return send.ended.IsZero() })
	})
	return sends
}

// finish stops sending, waits until the consumer has every acknowledged
// message, logs what both saw, and returns all sends.
func (s *stream) finish() []timedSend {
	s.t.Helper()
	s.stop()
	var longestWait time.Duration
	var failed, repeats int
	s.eventually("every acknowledged message to reach "+s.client.name, func() bool {
		deliveries := s.consumer.deliveries()
		arrived := map[string]time.Time{}
		for _, d := range slices.Backward(deliveries) {
			arrived[d.Body] = d.At()
		}
		failed, repeats = 0, len(deliveries)-len(arrived)
		for i, send := range s.sends {
			if send.err != nil {
				failed++
			} else if at, ok := arrived[strconv.Itoa(i)]; ok {
				longestWait = max(longestWait, at.Sub(send.ended))
			} else {
				return false
			}
		}
		return true
	})
	require.Less(s.t, failed, len(s.sends))
	s.t.Logf("%s: %d sends, %d failed, slowest %v; the consumer waited at most %v, and saw %d repeats",
		s.client.name, len(s.sends), failed, slowest(s.sends), longestWait, repeats)
	return s.sends
}

func slowest(sends []timedSend) (longest time.Duration) {
	for _, send := range sends {
		longest = max(longest, send.ended.Sub(send.began))
	}
	return longest
}
