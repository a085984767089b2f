package groups

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (d session) awaitMembers(want ...string) {
	d.Helper()
	d.until(func() error {
		var list remoting.ConsumerList
		reply := d.call(remoting.NewRequest(remoting.RequestConsumerList, &remoting.GroupHeader{Group: d.name}, nil))
		if err := reply.DecodeBody(&list); err != nil {
			return err
		}
		slices.Sort(list.ClientIDs)
		if !slices.Equal(list.ClientIDs, want) {
			return fmt.Errorf("the members are %v, not %v", list.ClientIDs, want)
		}
		return nil
	})
}

func TestADepartureOutlivesTheLeaderThatHeardOfIt(t *testing.T) {
	t.Parallel()
	d := start(t, "departures", "")
	leader, err := d.cluster.Leader(t.Context())
	require.NoError(t, err)
	followers := d.cluster.Others(leader)
	closes := d.connect(leader, "closes", transport.ModelClustering)
	unregisters := d.connect(leader, "unregisters", transport.ModelClustering)
	d.connect(leader, "stays", transport.ModelClustering)
	d.connect(followers[0], "lost", transport.ModelClustering)

	// The leader takes both departures, and can commit neither.
	rig.Kill(followers...)
	closes.Close()
	require.NoError(t, unregisters.Notify(remoting.NewRequest(remoting.RequestUnregister,
		&remoting.UnregisterHeader{ClientID: "unregisters", Group: d.name}, nil)))
	d.until(func() error { // the outage lasts longer than other requests wait
		reply, err := rig.Call(t.Context(), leader.Addr(), rig.SendRequest(d.queue(), "", 0, []byte("x")))
		if reply == nil || reply.Code != transport.ReplyUnavailable {
			return fmt.Errorf("the send was not refused for want of a leader: %w", err)
		}
		return nil
	})

	// The next leader's log has no trace of them.
	require.NoError(t, leader.Pause())
	for _, n := range followers {
		require.NoError(t, n.Start())
	}
	_, err = rig.LeaderAmong(t.Context(), followers)
	require.NoError(t, err)
	require.NoError(t, leader.Resume())

	// A member whose departure was forgotten would stay just as long as the lost one.
	d.awaitMembers("lost", "stays")
}
