package importer

import (
	"strings"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
)

// route says where the messages of one of RocketMQ's topics go.
type route struct {
	topic  string
	owner  string // the group whose retries they are, if they are retries
	origin string // the topic that they were first sent to, if only their topic's name says so
}

// routeOf merges a group's retries, which POP keeps in a topic for each of the group's topics.
// It reports false for the retries of a group that does not exist.
func routeOf(c *source.Catalog, name string) (_ route, routed bool) {
	rest, isRetry := strings.CutPrefix(name, transport.RetryPrefix)
	if !isRetry {
		return route{topic: name}, true
	}
	if _, exists := c.Groups[rest]; exists {
		return route{topic: name, owner: rest}, true
	}
	var found route
	for i, separator := range rest {
		if separator != '_' && separator != '+' {
			continue
		}
		group, origin := rest[:i], rest[i+1:]
		_, isGroup := c.Groups[group]
		_, isTopic := c.Topics[origin]
		// Either name may have an underscore, so the group that has read the topic comes first.
		if _, reads := c.OffsetsIn(name)[group]; isGroup && isTopic && (reads || !routed) {
			found, routed = route{topic: transport.RetryPrefix + group, owner: group, origin: origin}, true
		}
	}
	return found, routed
}
