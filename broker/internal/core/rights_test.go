package core

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
)

const testSecret transport.Secret = "not-a-secret"

func (b *testBroker) connectAs(user string) *testClient {
	c := b.connect()
	c.signature = auth.Login(user, testSecret)
	return c
}

// lock makes the first user, and returns a client of theirs.
func (b *testBroker) lock() (admin *testClient) {
	do(b.connect(), PutUser, transport.SealUsers("", transport.User{Name: "root", Secret: testSecret, Rights: transport.Rights{Admin: true}}))
	return b.connectAs("root")
}

func grant(admin *testClient, user string, rights transport.Rights) {
	do(admin, PutUser, transport.SealUsers(testSecret, transport.User{Name: user, Secret: testSecret, Rights: rights}))
}

func TestOnlyRoutesAndGoodbyesAreForStrangers(t *testing.T) {
	b := startBroker(t)
	b.lock()
	var open []string
	for _, name := range slices.Sorted(maps.Keys(blankRequests)) {
		request, err := BlankRequest(name)
		require.NoError(t, err)
		*request.Envelope() = Envelope{Signature: auth.Login("root", "a guess")}
		if _, err := request.authorize(b.node.guard); !transport.IsDenial(err) {
			open = append(open, name)
		}
	}
	assert.Equal(t, []string{"goodbye", "route"}, open)
}

func TestAPositionLeadsOnlyToOnesOwnMessage(t *testing.T) {
	b := startBroker(t)
	admin := b.lock()
	do(admin, Send, message("private"))
	grant(admin, "other", transport.Rights{Send: []string{"mine"}, Consume: []string{"mine"}, Groups: []string{"billing"}})
	c := b.connectAs("other")
	for _, position := range []int64{0, 1} { // the second holds no record
		const cause = "no message that the user"
		refused(c, GetRecord, RecordRequest{Position: position, Topic: "mine"}, transport.ReplySystemError, cause)
		refused(c, SendBack, SendBackRequest{Group: "billing", Position: position}, transport.ReplySystemError, cause)
		refused(c, EndTransaction, EndTransactionRequest{Position: position}, transport.ReplySystemError, cause)
	}
	assert.NotEmpty(t, do(admin, GetRecord, RecordRequest{}))
}

func TestAHeldPullLosesItsRight(t *testing.T) {
	b := startBroker(t)
	admin := b.lock()
	do(admin, Send, message("old"))
	grant(admin, "reader", transport.Rights{Consume: []string{"orders"}, Groups: []string{"billing"}})
	held := begin(b.connectAs("reader"), Pull, pullFrom(orders, 1))
	grant(admin, "reader", transport.Rights{})
	do(admin, Send, message("private"))
	_, err := held()
	assert.True(t, transport.IsDenial(err), "%v", err)
}

func TestADeniedHeartbeatClaimsNothing(t *testing.T) {
	b := startBroker(t)
	grant(b.lock(), "member", transport.Rights{Groups: []string{"billing"}})
	beat := func(group string) Request {
		return Heartbeat.New(Envelope{Signature: auth.Login("member", testSecret)}, HeartbeatRequest{ClientID: "a", Consumers: []Consumer{{Group: group}}})
	}
	claims := b.node.ClaimsAfter(Claims{}, beat("billing"))
	assert.Equal(t, Claims{ClientID: "a", Memberships: []Membership{{"billing", "a"}}, User: "member"}, claims)
	assert.Equal(t, claims, b.node.ClaimsAfter(claims, beat("audit")))
	assert.False(t, b.node.ClaimsAfter(claims, Unregister.New(Envelope{}, UnregisterRequest{Membership: claims.Memberships[0]})).Any())
}
