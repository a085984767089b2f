package scale

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	fileLimit       = 256
	idleConnections = 400

	smallSegments    = "mappedFileSizeCommitLog=65536"
	segmentBodyBytes = 40_000 // no two such messages share a small segment

	outOfFiles = "too many open files"
)

var (
	shares      = filelimit.Divide(fileLimit)
	ordersQueue = remoting.QueueHeader{Topic: "orders"}
)

func underFileLimit(limit int) func(*rig.Node) {
	return func(n *rig.Node) {
		n.Wrapper = []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, limit)}
	}
}

// startUnderFileLimit starts a cluster that must never run out of files.
func startUnderFileLimit(t *testing.T, nodes int, customize ...func(*rig.Node)) *rig.Cluster {
	cluster := rig.Start(t, rig.Options{Nodes: nodes, Conf: smallSegments, Customize: func(n *rig.Node) {
		underFileLimit(fileLimit)(n)
		for _, change := range customize {
			change(n)
		}
	}})
	t.Cleanup(func() {
		for _, n := range cluster.Nodes {
			assert.True(t, n.Running(), "%s has ended", n)
			assert.Zero(t, strings.Count(n.Log(), outOfFiles), "%s logged %q", n, outOfFiles)
		}
	})
	return cluster
}

func httpAddress(n *rig.Node) string { return strings.TrimPrefix(n.URL(""), "http://") }

// openIdle opens connections that say nothing, and returns a function that closes them.
func openIdle(t *testing.T, address string) (closeAll func()) {
	var sockets []net.Conn
	closeAll = func() {
		for _, socket := range sockets {
			_ = socket.Close() // the node may have closed it first
		}
	}
	t.Cleanup(closeAll)
	for range idleConnections {
		socket, err := net.Dial("tcp", address)
		require.NoError(t, err)
		sockets = append(sockets, socket)
	}
	return closeAll
}

// dialAdmitted returns a connection that a node has answered on.
func dialAdmitted(t *testing.T, n *rig.Node) (conn *remoting.Conn) {
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) (err error) {
		if conn, err = n.Dialer.Dial(ctx, n.Addr(), nil); err != nil {
			return err
		}
		t.Cleanup(conn.Close)
		return call(ctx, conn, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
	}))
	return conn
}

func call(ctx context.Context, conn *remoting.Conn, request *remoting.Frame) error {
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return err
	}
	return reply.Err()
}

func segmentBody(i int) []byte {
	return append(bytes.Repeat([]byte{'.'}, segmentBodyBytes), strconv.Itoa(i)...)
}

// rollSegments sends messages that take a segment each. It rides out an election.
func rollSegments(t *testing.T, conn *remoting.Conn, count int) {
	for i := range count {
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
			err := call(ctx, conn, rig.SendRequest(ordersQueue, strconv.Itoa(i), 0, segmentBody(i)))
			if conn.Err() != nil {
				return fmt.Errorf("%w: %w", rig.ErrHopeless, conn.Err())
			}
			return err
		}))
	}
}

func awaitLog(t *testing.T, n *rig.Node, message string, share int, what string) {
	t.Helper()
	cause := fmt.Sprintf("the node has %d %s, which is all that its limit of %d open files has room for", share, what, fileLimit)
	eventually(t, func(c *assert.CollectT) {
		require.True(t, n.Running(), "%s has ended", n)
		assert.Regexp(c, message+".*"+cause, n.Log())
	})
}

// get fetches a page on a new connection, as a probe does.
func get(ctx context.Context, n *rig.Node, as remoting.Credentials, path string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL(path), nil)
	if err != nil {
		return 0, "", err
	}
	request.SetBasicAuth(as.User, string(as.Secret))
	if n.Dialer.TLS != nil {
		request.URL.Scheme = "https"
	}
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: n.Dialer.TLS}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// requireProbesAnswered allows no second try: idle connections would time out, and let one in.
func requireProbesAnswered(t *testing.T, n *rig.Node) {
	t.Helper()
	for path, want := range map[string][]int{
		"/healthz": {http.StatusOK},
		"/metrics": {http.StatusOK},
		"/readyz":  {http.StatusOK, http.StatusServiceUnavailable}, // a busy machine may cause an election
	} {
		status, body, err := get(t.Context(), n, n.Dialer.Credentials, path)
		require.NoError(t, err, path)
		require.Contains(t, want, status, "%s: %s", path, body)
	}
}

func TestIdleConnectionsLeaveFilesForStorage(t *testing.T) {
	for name, customize := range map[string]func(*rig.Node){"plain": func(*rig.Node) {}, "in TLS handshakes": rig.MakeKeys(t).Secure} {
		t.Run(name, func(t *testing.T) {
			n := startUnderFileLimit(t, 1, customize).Nodes[0]
			producer := dialAdmitted(t, n)
			closeIdle := openIdle(t, n.Addr())
			openIdle(t, httpAddress(n))

			rollSegments(t, producer, 2*shares.Segments)
			awaitLog(t, n, "refused a connection", shares.Clients, "client connections")
			awaitLog(t, n, "closed an idle HTTP connection", shares.HTTP, "HTTP connections")
			requireProbesAnswered(t, n)

			closeIdle()
			rollSegments(t, dialAdmitted(t, n), 1)
		})
	}
}

func TestIdleConnectionsToTheOtherPortsLeaveFilesForStorage(t *testing.T) {
	cluster := startUnderFileLimit(t, 3)
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	producer := dialAdmitted(t, cluster.Others(leader)[0])
	for _, port := range []int{leader.Port + 1, leader.Port + 2} {
		openIdle(t, net.JoinHostPort(leader.Host, strconv.Itoa(port)))
		rollSegments(t, producer, shares.Segments)
	}
}

func TestIdleConnectionsLockOutNoRelay(t *testing.T) {
	cluster := startUnderFileLimit(t, 3)
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	producer := dialAdmitted(t, cluster.Others(leader)[0]) // it has no relay until it sends
	for _, n := range cluster.Nodes {
		openIdle(t, n.Addr())
	}

	rollSegments(t, producer, 2*shares.Segments)
	for _, n := range cluster.Nodes {
		awaitLog(t, n, "refused a connection", shares.Clients, "client connections")
		requireProbesAnswered(t, n)
	}
}

// The leader alone has the low limit, so its followers take more clients than it has files.
func TestALeaderServesMoreOfItsFollowersClientsThanItHasFiles(t *testing.T) {
	cluster := rig.Start(t, rig.Options{Conf: smallSegments, Customize: func(n *rig.Node) {
		if n.Index == 0 {
			underFileLimit(fileLimit)(n)
		} else {
			underFileLimit(8 * fileLimit)(n)
		}
	}})
	leader, follower := cluster.Nodes[0], cluster.Nodes[1]
	for _, n := range cluster.Others(leader) { // so that leadership comes back after an election
		require.NoError(t, call(t.Context(), dialAdmitted(t, n), remoting.NewRequest(remoting.RequestDrain, &remoting.DrainHeader{}, nil)))
	}
	producer := dialAdmitted(t, leader)
	rollSegments(t, producer, 1)

	conns := make([]*remoting.Conn, idleConnections)
	for i := range conns {
		conns[i] = dialAdmitted(t, follower)
	}
	for _, conn := range conns {
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
			return call(ctx, conn, remoting.NewRequest(remoting.RequestMaxOffset, &ordersQueue, nil))
		}))
	}
	rollSegments(t, producer, 2*shares.Segments)
	requireProbesAnswered(t, leader)
	assert.Zero(t, strings.Count(leader.Log(), outOfFiles))
}

func TestEachClientOfAFullFollowerReachesTheLeader(t *testing.T) {
	cluster := startUnderFileLimit(t, 3)
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	follower := cluster.Others(leader)[0]
	conns := make([]*remoting.Conn, shares.Clients)
	for i := range conns {
		conns[i] = dialAdmitted(t, follower)
	}
	openIdle(t, follower.Addr())

	for _, conn := range conns {
		rollSegments(t, conn, 1)
	}
	awaitLog(t, follower, "refused a connection", shares.Clients, "client connections")
}

func TestTheConsolesUsersTakeNoClientConnections(t *testing.T) {
	keys := rig.MakeKeys(t)
	cluster := startUnderFileLimit(t, 1, keys.Secure)
	n, admin := cluster.Nodes[0], keys.Admin.Credentials
	c := connect(t, cluster, client.WithCredentials(admin.User, string(admin.Secret)), client.WithTLS(keys.Admin.TLS))
	users := make([]remoting.Credentials, shares.Clients)
	for i := range users {
		users[i] = remoting.Credentials{User: fmt.Sprint("user-", i), Secret: "not-a-secret"}
		require.NoError(t, c.PutUser(t.Context(), transport.User{Name: users[i].User, Secret: users[i].Secret, Rights: transport.Rights{Monitor: true}}))
	}

	var browsers errgroup.Group
	browsers.SetLimit(shares.HTTP / 2) // all that may be under way
	for _, user := range users {
		browsers.Go(func() error {
			return rig.Until(t.Context(), func(ctx context.Context) error {
				status, body, err := get(ctx, n, user, "/api/topics")
				if err == nil && status != http.StatusOK {
					err = fmt.Errorf("%s got %d: %s", user.User, status, body)
				}
				return err
			})
		})
	}
	require.NoError(t, browsers.Wait())
	assert.NotContains(t, n.Log(), "refused a connection", "the console has used up the node's client connections")
}

func TestMoreSegmentsThanOpenFiles(t *testing.T) {
	const segments = fileLimit + 50
	cluster := startUnderFileLimit(t, 1)
	n := cluster.Nodes[0]
	readAll := func() {
		records, err := cluster.ReadQueue(t.Context(), ordersQueue)
		require.NoError(t, err)
		require.Equal(t, segments, len(records))
		for i, r := range records {
			require.True(t, bytes.Equal(segmentBody(i), r.Body), "message %d differs", i)
		}
	}
	producer := dialAdmitted(t, n)
	for i := range segments {
		require.NoError(t, call(t.Context(), producer, rig.SendRequest(ordersQueue, strconv.Itoa(i), 0, segmentBody(i))))
	}
	stored, err := n.Fingerprint()
	require.NoError(t, err)
	require.GreaterOrEqual(t, stored.Segments, segments)
	readAll()

	n.Kill() // the next start replays them
	require.NoError(t, cluster.Start(t.Context()))
	readAll()

	require.NoError(t, n.Stop(t.Context())) // the next start finds them in a snapshot
	require.NoError(t, cluster.Start(t.Context()))
	readAll()

	status, backup, err := get(t.Context(), n, remoting.Credentials{}, "/api/backup")
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, status)
	assert.Greater(t, len(backup), segments*segmentBodyBytes)
}

func TestANodeDoesNotStartUnderTooLowAFileLimit(t *testing.T) {
	n := rig.Prepare(t, rig.Options{Nodes: 1, Customize: underFileLimit(100)}).Nodes[0]
	require.NoError(t, n.Start())
	require.ErrorContains(t, n.Wait(t.Context()), "exit status 1")
	assert.Contains(t, n.Log(), "the limit on open files is 100, and a node needs at least 200")
}
