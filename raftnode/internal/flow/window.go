package flow

import "time"

const (
	// targetDelay is how long a chunk may wait in queues. The delay overshoots to
	// about twice this, which still leaves a heartbeat most of an election timeout.
	targetDelay = 60 * time.Millisecond

	// The least window takes a link of 2 Mbit/s a quarter of a second.
	minWindowBytes = 64 << 10
	maxWindowBytes = 16 << 20

	minChunkBytes = minWindowBytes / chunksPerWindow
	maxChunkBytes = 256 << 10

	chunksPerWindow = 4

	// idleTime is how long a window is trusted to fit the link while it is not used.
	idleTime = time.Second
)

// window bounds the bytes under way by the delay that they meet, as LEDBAT
// (RFC 6817) does. In each round trip it doubles while the delay is under the
// target, and halves otherwise.
type window struct {
	bytes        int
	inFlight     int
	minRoundTrip time.Duration // of all round trips, and so one without queues
	lastAck      time.Time
}

func (w *window) restartIfIdle(now time.Time) {
	if w.inFlight == 0 && now.Sub(w.lastAck) > idleTime {
		w.bytes = minWindowBytes
	}
}

func (w *window) full() bool { return w.inFlight >= w.bytes }

func (w *window) chunkBytes() int { return min(w.bytes/chunksPerWindow, maxChunkBytes) }

func (w *window) sent(bytes int) { w.inFlight += bytes }

func (w *window) acked(c chunk, now time.Time) {
	roundTrip := now.Sub(c.sent)
	if w.minRoundTrip == 0 || roundTrip < w.minRoundTrip {
		w.minRoundTrip = roundTrip
	}
	switch {
	case roundTrip-w.minRoundTrip > targetDelay:
		w.bytes = max(w.bytes-c.size/2, minWindowBytes)
	case w.full(): // one that is not filled has not been shown to be too small
		w.bytes = min(w.bytes+c.size, maxWindowBytes)
	}
	w.inFlight -= c.size
	w.lastAck = now
}
