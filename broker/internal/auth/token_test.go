package auth

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

func TestATokenHoldsOnlyForItsUserSecretAndTime(t *testing.T) {
	state := newState(t)
	guard, known := newGuard(state), addUser(t, state, transport.Rights{})
	now, expires := time.Unix(1000, 0), time.Unix(2000, 0)
	token := guard.User(known.User).Token(expires)

	user, err := guard.AuthenticateToken(t.Context(), token, now)
	require.NoError(t, err)
	assert.Equal(t, known.User, user.Name)

	_, err = guard.AuthenticateToken(t.Context(), token, expires)
	assert.True(t, IsStranger(err), "it has expired")
	for name, bad := range map[string]string{
		"empty":        "",
		"prolonged":    strings.Replace(token, ":2000:", ":3000:", 1),
		"old secret":   (&User{Name: known.User, Secret: "an earlier one"}).Token(expires),
		"no such user": (&User{Name: "removed"}).Token(expires),
	} {
		_, err := guard.AuthenticateToken(t.Context(), bad, now)
		assert.True(t, IsStranger(err), name)
	}
}
