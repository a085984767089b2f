package gossip

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

type testNode struct {
	*Pool
	*Directory
	address netip.AddrPort
}

func startNode(t *testing.T, id, peerAddress string) testNode {
	n := testNode{Directory: new(Directory)}
	require.EventuallyWithT(t, func(c *assert.CollectT) { // another test may take the port first
		spare, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(c, err)
		require.NoError(c, spare.Close())
		n.address = spare.Addr().(*net.TCPAddr).AddrPort()
		meta := func() NodeMeta { return NodeMeta{NodeID: id, PeerAddress: peerAddress} }
		n.Pool, err = Start(Config{Listen: n.address, Advertise: n.address, NodeMeta: meta, Logger: zap.NewNop()}, n.Directory)
		require.NoError(c, err)
	}, time.Minute, 10*time.Millisecond)
	t.Cleanup(func() { assert.NoError(t, n.Close()) })
	return n
}

// meet has the node that is looked at make the call, since it has then heard the other when that returns.
func (n testNode) meet(t *testing.T, other testNode) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := n.member.Load().list.Join([]string{other.address.String()})
		assert.NoError(c, err)
	}, time.Minute, 10*time.Millisecond)
}

func TestANodeIsKnownAtItsNewAddressBeforeTheOldIsGivenUp(t *testing.T) {
	observer, old := startNode(t, "observer", "127.0.0.1:1"), startNode(t, "mover", "old:1")
	observer.meet(t, old)
	assert.Equal(t, []string{"127.0.0.1:1", "old:1"}, observer.Locate("mover"))
	assert.Equal(t, []string{"127.0.0.1:1"}, observer.Locate("observer"))

	restarted := startNode(t, "mover", "new:1")
	observer.meet(t, restarted)
	assert.Equal(t, []string{"127.0.0.1:1", "new:1"}, observer.Locate("mover"))
	assert.Len(t, observer.Nodes(), 2)

	require.NoError(t, old.Close())
	require.NoError(t, restarted.MoveTo(netip.AddrPortFrom(netip.MustParseAddr("127.0.0.2"), restarted.address.Port())))
	observer.meet(t, restarted)
	assert.Equal(t, []string{"127.0.0.2:1", "new:1"}, observer.Locate("mover"))
	assert.Equal(t, []string{"127.0.0.2:1", "new:1"}, restarted.Locate("mover"))
}
