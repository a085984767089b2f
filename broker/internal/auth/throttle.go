package auth

import (
	"regexp"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A node answers so many wrong secrets at once, which is enough for honest mistakes.
	freeFailures          = 20
	freeFailuresPerSecond = 2

	// loginDelay is well within the 3 s that stock clients wait for a send.
	loginDelay = time.Second
)

// generatedSecret is the form of [crypto/rand.Text], by which tminus makes secrets of 130 bits.
var generatedSecret = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// throttle slows the guessing of secrets down to one a second for each connection.
//
// It refuses no right secret, and counts by neither name nor address. A stranger can
// give any name, and behind a balancer has the users' address, so either would let
// it lock users out.
type throttle struct {
	failures *rate.Limiter
}

func newThrottle() throttle { return throttle{rate.NewLimiter(freeFailuresPerSecond, freeFailures)} }

// delay returns how long the result of a login is held back. user is nil if it failed.
//
// While there are too many failures, a right secret waits as well, or a guesser would
// take any wait for a "no" and hang up. One that cannot be guessed has no need to.
func (t throttle) delay(user *User) time.Duration {
	if user == nil && t.failures.Allow() {
		return 0
	}
	if user != nil && (t.failures.Tokens() >= 1 || generatedSecret.MatchString(string(user.Secret))) {
		return 0
	}
	return loginDelay
}
