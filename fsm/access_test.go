package fsm

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

var rootUser = transport.User{Name: "root", Secret: "12345678", Rights: transport.Rights{Admin: true}}

// accessGroup is one Raft group's state, with a clock that all of a test's groups share.
type accessGroup struct {
	t     *testing.T
	state *State
	now   *time.Time
}

func newAccessGroup(t *testing.T, now *time.Time) accessGroup {
	state, err := Open(filepath.Join(t.TempDir(), "state"), nil, Options{Logger: zap.NewNop(), Fail: func(err error) { t.Error(err) }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, state.Close()) })
	return accessGroup{t, state, now}
}

func (g accessGroup) accessGroup(version command.Version, cmd command.Command) error {
	*g.now = g.now.Add(time.Second)
	entry := command.Entry{Version: version, Time: *g.now, Commands: []command.EncodedCommand{command.Encode(cmd)}}
	results, err := g.state.Apply([]Committed{{Index: g.state.View().Progress().AppliedIndex + 1, Data: entry.Encode()}})
	require.NoError(g.t, err)
	return results[0][0].Err
}

func (g accessGroup) access() command.Access {
	access, err := g.state.View().Access()
	require.NoError(g.t, err)
	return access
}

func (g accessGroup) adopt(from accessGroup) {
	access, records, err := from.state.View().UserRecords()
	require.NoError(g.t, err)
	require.NoError(g.t, g.accessGroup(command.Version2, &command.AdoptUsers{From: access, Records: records}))
}

func TestRemovingTheLastUserOpensAGroupOnlyInVersion1(t *testing.T) {
	g := newAccessGroup(t, new(epoch))
	require.NoError(t, g.accessGroup(command.Version1, &command.PutUser{User: rootUser}))
	require.NoError(t, g.accessGroup(command.Version1, &command.DeleteUser{Name: rootUser.Name}))
	assert.Zero(t, g.access())

	require.NoError(t, g.accessGroup(command.Version1, &command.PutUser{User: rootUser}))
	assert.True(t, g.access().Locked)
	assert.ErrorIs(t, g.accessGroup(command.Version2, &command.DeleteUser{Name: rootUser.Name}), command.ErrInvalid)
	require.NoError(t, g.accessGroup(command.Version2, &command.DeleteUser{Name: rootUser.Name, OutsideAdmin: true}))
	assert.True(t, g.access().Locked)
	assert.False(t, g.access().HasUsers)
}

func TestRemovingAUserThatIsNotThereLocksNothing(t *testing.T) {
	g := newAccessGroup(t, new(epoch))
	require.NoError(t, g.accessGroup(command.Version2, &command.DeleteUser{Name: "absent"}))
	assert.Zero(t, g.access())
}

func TestAdoptionUndoesNoChangeThatIsUnderWay(t *testing.T) {
	for name, change := range map[string]command.Command{
		"unlocking": &command.SetLocked{Locked: false}, "removing the last user": &command.DeleteUser{Name: rootUser.Name, OutsideAdmin: true},
	} {
		now := new(epoch)
		a, b := newAccessGroup(t, now), newAccessGroup(t, now)
		require.NoError(t, a.accessGroup(command.Version2, &command.PutUser{User: rootUser}))
		require.NoError(t, b.accessGroup(command.Version2, &command.SetLocked{Locked: true}))
		b.adopt(a)
		require.True(t, b.access().HasUsers)

		require.NoError(t, a.accessGroup(command.Version2, change))
		a.adopt(b)
		assert.False(t, a.access().HasUsers, name)
	}
}
