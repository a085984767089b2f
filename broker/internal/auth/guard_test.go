package auth

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func newState(t testing.TB) *fsm.State {
	state, err := fsm.Open(filepath.Join(t.TempDir(), "state"), nil, fsm.Options{Logger: zap.NewNop(), Fail: func(err error) { t.Error(err) }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, state.Close()) })
	return state
}

// openPeers is the rest of a cluster that has no lock.
type openPeers struct{}

func (openPeers) MayBeLocked(command.Access) bool { return false }
func (openPeers) Await(context.Context) error     { return nil }

func newGuard(state *fsm.State) *Guard {
	return NewGuard(Config{State: state, Peers: openPeers{}, CatchUp: func(context.Context) error { return nil }})
}

func addUser(t testing.TB, state *fsm.State, rights transport.Rights) remoting.Credentials {
	user := transport.User{Name: "user", Secret: "12345678", Rights: rights}
	entry := command.Entry{Commands: []command.EncodedCommand{command.Encode(&command.PutUser{User: user, OutsideAdmin: true})}}
	results, err := state.Apply([]fsm.Committed{{Index: state.View().Progress().AppliedIndex + 1, Data: entry.Encode()}})
	require.NoError(t, err)
	require.NoError(t, results[0][0].Err)
	return remoting.Credentials{User: user.Name, Secret: user.Secret}
}

func TestOnlyTheRightSecretOfAKnownUserVerifies(t *testing.T) {
	state := newState(t)
	guard, known := newGuard(state), addUser(t, state, transport.Rights{})
	user, err := guard.Verify(Login(known.User, known.Secret))
	require.NoError(t, err)
	assert.Equal(t, known.User, user.Name)
	for _, bad := range []transport.Signature{{}, {User: known.User}, Login(known.User, "a guess"), Login("stranger", "")} {
		_, err := guard.Verify(bad)
		assert.True(t, transport.IsDenial(err), "%+v", bad)
	}
}

func TestAnOpenGuardAllocatesNothingAndNoticesTheFirstUser(t *testing.T) {
	state := newState(t)
	guard := newGuard(state)
	require.True(t, guard.Open())
	assert.Zero(t, testing.AllocsPerRun(100, func() { guard.Open() }))
	addUser(t, state, transport.Rights{})
	assert.False(t, guard.Open())
}

func TestAGuardThatCannotReadItsUsersIsNotOpen(t *testing.T) {
	state := newState(t)
	require.NoError(t, state.Close())
	assert.False(t, newGuard(state).Open())
}

func TestPatterns(t *testing.T) {
	user := &User{Rights: transport.Rights{Send: []string{"orders", "shop-*", "*-eu-*"}, Groups: []string{"bill*"}}}
	for topic, want := range map[string]bool{
		"orders": true, "shop-": true, "shop-a|b%": true, "x-eu-y": true, "%RETRY%billing": true, "%DLQ%billing": true,
		"orders2": false, "Orders": false, "shop": false, "": false, "billing": false, "%RETRY%orders": false, "%DLQ%x-eu-y": false,
	} {
		assert.Equal(t, want, user.MaySend(topic) == nil, topic)
	}
}

// BenchmarkSend is what the guard adds to a send of 1 KiB.
func BenchmarkSend(b *testing.B) {
	state := newState(b)
	guard := newGuard(state)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			guard.Open()
		}
	})
	header := &remoting.SendHeader{Topic: "orders", ProducerGroup: "shop"}
	request := addUser(b, state, transport.Rights{Send: []string{"order*"}}).Sign(remoting.NewRequest(remoting.RequestSendCompact, header, make([]byte, 1024)))
	b.Run("locked", func(b *testing.B) {
		for b.Loop() {
			if _, err := guard.Verify(request.Signature()); err != nil {
				b.Fatal(err)
			}
		}
	})
}
