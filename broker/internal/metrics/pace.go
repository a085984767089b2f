package metrics

import (
	"time"

	"github.com/tminusmq/tminus/fsm"
)

// What every node reports of each topic whose releases are paused or limited.
var (
	topicPaused      = gauge("tminus_topic_paused", "1 if the topic's releases are paused.", "topic")
	topicReleaseRate = gauge("tminus_topic_release_rate_limit", "How many delayed messages the topic may release in a second, or 0 for any number.", "topic")
	topicHeldBack    = gauge("tminus_topic_held_back_seconds", "How long ago the oldest message fell due that a pause or a rate limit holds back, or 0.", "topic")
)

func (s scrape) putPaces(paces map[string]fsm.Pace, now time.Time) {
	for topic, pace := range paces {
		s.put(topicPaused, oneIf(pace.Paused), topic)
		s.put(topicReleaseRate, float64(pace.PerSecond), topic)
		s.put(topicHeldBack, secondsSince(pace.FirstDue, now), topic)
	}
}
