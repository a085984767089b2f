package core

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheSameRequestThroughAnotherNodeIsADuplicate(t *testing.T) {
	from := func(address, node string) *Session {
		return &Session{address: netip.MustParseAddrPort(address), nodeID: node}
	}
	first, second := from("10.0.0.1:1", "a"), from("10.0.0.1:2", "b")
	const number = math.MaxInt32
	for name, c := range map[string]struct {
		session *Session
		request Numbered[string]
		after   time.Duration
		want    bool
	}{
		"the next number, wrapped around": {second, Numbered[string]{"key", math.MinInt32}, 0, true},
		"one that has overtaken":          {second, Numbered[string]{"key", number - 1}, 0, true},
		"a repeat through the same node":  {first, Numbered[string]{"key", number - 1}, 0, false},
		"another request":                 {second, Numbered[string]{"other", number - 1}, 0, false},
		"another host":                    {from("10.0.0.2:2", "b"), Numbered[string]{"key", number - 1}, 0, false},
		"another process":                 {second, Numbered[string]{"key", 7}, 0, false},
		"a later one":                     {second, Numbered[string]{"key", number - 1}, time.Minute, false},
	} {
		var d duplicates[string]
		now := time.Now()
		assert.False(t, d.isSecond(first, Numbered[string]{"key", number}, now), name)
		assert.Equal(t, c.want, d.isSecond(c.session, c.request, now.Add(c.after)), name)
		if c.want {
			assert.False(t, d.isSecond(c.session, c.request, now), "%s: a request has one duplicate", name)
		}
	}
}
