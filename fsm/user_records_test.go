package fsm

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

func putUser(name string, secret transport.Secret, topics ...string) *command.PutUser {
	return &command.PutUser{User: transport.User{Name: name, Secret: secret, Rights: transport.Rights{Send: topics}}, OutsideAdmin: true}
}

func deleteUser(name string) *command.DeleteUser {
	return &command.DeleteUser{Name: name, OutsideAdmin: true}
}

func (g accessGroup) change(cmd command.Command) {
	require.NoError(g.t, g.accessGroup(command.Version2, cmd))
}

func (g accessGroup) users() []transport.User {
	users, err := g.state.View().Users()
	require.NoError(g.t, err)
	return users
}

func exchangeUsers(groups ...accessGroup) {
	for _, to := range groups {
		for _, from := range groups {
			to.adopt(from)
		}
	}
}

func TestARemovedUserStaysRemoved(t *testing.T) {
	// The group that misses the removal has the later clock, and so the later changes.
	for name, meanwhile := range map[string]command.Command{
		"nothing":      &command.Barrier{},
		"new rights":   putUser("shop", "", "refunds"),
		"a new secret": putUser("shop", "another secret"),
		"another user": deleteUser("other"),
	} {
		t.Run(name, func(t *testing.T) {
			current, stale := newAccessGroup(t, new(epoch)), newAccessGroup(t, new(epoch.Add(time.Hour)))
			stale.change(putUser("shop", "first secret"))
			current.adopt(stale)
			current.change(deleteUser("shop"))
			stale.change(meanwhile)

			added := newAccessGroup(t, new(epoch))
			added.adopt(stale)
			exchangeUsers(added, current, stale)
			for _, g := range []accessGroup{current, stale, added} {
				assert.Empty(t, g.users())
			}

			again := putUser("shop", "third secret")
			current.change(again)
			exchangeUsers(current, stale)
			assert.Equal(t, []transport.User{again.User}, stale.users(), "its name can be used again")
		})
	}
}

func TestARemovalCountsInAGroupThatHasYetToHearOfTheUser(t *testing.T) {
	now := new(epoch)
	a, b := newAccessGroup(t, now), newAccessGroup(t, now)
	a.change(putUser("shop", "first secret"))
	b.change(&command.SetLocked{Locked: true})
	b.change(deleteUser("shop"))
	exchangeUsers(b, a)
	assert.Empty(t, append(a.users(), b.users()...))
}

func TestUsersOfVersion1SpreadOnlyToANewGroup(t *testing.T) {
	now := new(epoch)
	a, b, added := newAccessGroup(t, now), newAccessGroup(t, now), newAccessGroup(t, now)
	for _, g := range []accessGroup{a, b} {
		require.NoError(t, g.accessGroup(command.Version1, &command.PutUser{User: rootUser}))
		require.NoError(t, g.accessGroup(command.Version1, putUser("shop", "first secret")))
	}
	require.NoError(t, a.accessGroup(command.Version1, deleteUser("shop")))
	exchangeUsers(a, b, added)
	assert.Equal(t, []transport.User{rootUser}, a.users())
	assert.Equal(t, []transport.User{rootUser}, added.users())

	a.change(deleteUser("shop"))
	b.adopt(a)
	assert.Equal(t, []transport.User{rootUser}, b.users())
}

func TestGroupsSettleOnTheSameUsers(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		// One clock is far ahead, so that the others' stamps come from it and can be equal.
		groups := []accessGroup{newAccessGroup(t, new(epoch)), newAccessGroup(t, new(epoch)), newAccessGroup(t, new(epoch.Add(time.Hour)))}
		for step := range 60 {
			g, name := groups[random.IntN(len(groups))], fmt.Sprint("user", random.IntN(3))
			switch random.IntN(3) {
			case 0:
				g.change(putUser(name, transport.Secret(fmt.Sprint("secret ", step))))
			case 1:
				g.change(deleteUser(name))
			default:
				g.adopt(groups[random.IntN(len(groups))])
			}
		}
		exchangeUsers(groups...)
		for _, g := range groups {
			assert.Equal(t, groups[0].users(), g.users(), "seed %d", seed)
			settled := g.access()
			g.adopt(groups[0])
			assert.Equal(t, settled, g.access(), "seed %d: groups would go on fetching from each other", seed)
		}
	}
}
