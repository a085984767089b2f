package bench

import (
	"encoding/binary"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stock"
)

const (
	topic     = "orders"
	perSecond = 500
	bodyBytes = 256
	delay     = time.Second // level 1 of the default table
)

// BenchmarkLateness reports how long after its delay has run out a message
// reaches the handler of a stock push consumer, on three nodes. One iteration
// is one message.
//
// The loop is open: each message has its moment on a fixed schedule, and its
// delay counts from that moment. So a stall makes later messages late instead
// of putting them off, and the figure includes the way to the broker.
func BenchmarkLateness(b *testing.B) {
	c := rig.Start(b, rig.Options{})
	require.NoError(b, c.CreateTopic(b.Context(), topic, 4))
	producer := stock.Producer(b, c.Addrs())

	epoch := time.Now()
	arrivals := make(chan time.Duration, perSecond)
	stock.Consume(b, c.Addrs(), topic, "bench", func(m *primitive.MessageExt) {
		arrivals <- time.Since(epoch) - time.Duration(binary.BigEndian.Uint64(m.Body)) - delay
	})

	measure := func(more func() bool) []time.Duration {
		var lateness []time.Duration
		var sends sync.WaitGroup
		sent := 0
		for start := time.Since(epoch); more(); sent++ {
			moment := start + time.Duration(sent)*time.Second/perSecond
			time.Sleep(moment - time.Since(epoch))
			sends.Go(func() {
				body := make([]byte, bodyBytes)
				binary.BigEndian.PutUint64(body, uint64(moment))
				_, err := producer.SendSync(b.Context(), primitive.NewMessage(topic, body).WithDelayTimeLevel(1))
				assert.NoError(b, err)
			})
			for len(arrivals) > 0 {
				lateness = append(lateness, <-arrivals)
			}
		}
		sends.Wait()
		for timeout := time.After(rig.WaitLimit); len(lateness) < sent; {
			select {
			case late := <-arrivals:
				lateness = append(lateness, late)
			case <-timeout:
				b.Fatalf("%d of %d messages arrived", len(lateness), sent)
			}
		}
		return lateness
	}

	// A second of traffic lets the consumer take its queues and open its connections.
	warmUp := perSecond
	measure(func() bool { warmUp--; return warmUp >= 0 })

	lateness := measure(func() bool { return b.Loop() })
	reportSpread(b, "", lateness)
	require.Greater(b, slices.Min(lateness), -time.Millisecond, "a message was early") // due times are whole milliseconds
	b.ReportMetric(0, "ns/op")                                                         // it would only echo the rate
}
