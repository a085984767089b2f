package transport

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsNotSentInTheClear(t *testing.T) {
	user := User{Name: "alice", Secret: "alice-secret", Rights: Rights{Send: []string{"a*"}}}
	sealed := SealUsers("the admin's", user)
	assert.NotContains(t, string(sealed), string(user.Secret))
	users, err := UnsealUsers("the admin's", sealed)
	require.NoError(t, err)
	assert.Equal(t, []User{user}, users)
	for _, bad := range [][]byte{nil, sealed[:5], SealUsers("another's", user)} {
		_, err = UnsealUsers("the admin's", bad)
		assert.ErrorContains(t, err, "not sealed")
	}
}
