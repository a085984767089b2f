package auth

import (
	"context"
	"crypto/rand"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestWhoWaitsWhileSecretsAreBeingGuessed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle()
		chosen, generated := &User{Secret: "12345678"}, &User{Secret: transport.Secret(rand.Text())}
		for range freeFailures {
			assert.Zero(t, throttle.delay(chosen))
			assert.Zero(t, throttle.delay(nil))
		}
		assert.Equal(t, loginDelay, throttle.delay(nil))
		assert.Equal(t, loginDelay, throttle.delay(chosen), "or the wait would tell a wrong guess from a right one")
		assert.Zero(t, throttle.delay(generated))

		time.Sleep(time.Second)
		assert.Zero(t, throttle.delay(chosen), "the guessing has stopped")
	})
}

func TestHangingUpTellsNothingAboutAGuess(t *testing.T) {
	state := newState(t)
	right, guard := addUser(t, state, transport.Rights{}), newGuard(state)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, credentials := range []remoting.Credentials{right, {User: right.User, Secret: "a guess"}} {
		user, err := guard.Authenticate(ctx, Login(credentials.User, credentials.Secret))
		assert.Nil(t, user)
		assert.ErrorIs(t, err, context.Canceled)
	}
}
