package security

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func awaitLog(t *testing.T, n *rig.Node, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(n.Log(), text) }, rig.WaitLimit, 10*time.Millisecond, text)
}

func route(topic string) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil)
}

// All connections come from one address, as they do behind a balancer.
func TestStrangersCannotUseUpConnections(t *testing.T) {
	t.Parallel()
	const fileLimit = 256
	shares := filelimit.Divide(fileLimit)
	cluster := rig.Start(t, rig.Options{Customize: func(n *rig.Node) {
		n.Wrapper = []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, fileLimit)}
	}})
	root := lockByUser(t, cluster)
	_, err := cluster.WaitCaughtUp(t.Context())
	require.NoError(t, err)

	for _, n := range cluster.Nodes {
		early := dial(t, n, root, nil)
		early.store("t", "")
		for i := range 2 * shares.Clients {
			stranger := dial(t, n, remoting.Dialer{}, nil)
			switch i % 3 { // the third kind says nothing
			case 0:
				assert.Equal(t, transport.ReplyNoTopic, stranger.do(route("absent")).Code)
			case 1:
				denied(t, stranger.do(send("t", "")).Err())
			}
		}
		for range 2 * shares.HTTP { // each has a request under way, whose body never comes
			socket, err := net.Dial("tcp", strings.TrimPrefix(n.URL(""), "http://"))
			require.NoError(t, err)
			t.Cleanup(func() { _ = socket.Close() })
			_, _ = fmt.Fprint(socket, "POST /api/status HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n") // it may be evicted already
		}

		early.store("t", "")
		assert.NoError(t, dial(t, n, remoting.Dialer{}, nil).do(route("t")).Err(), "as a stock client asks")
		dial(t, n, root, nil).store("t", "")
		status, text := fetch(t, n, root, "/metrics", "")
		assert.Equal(t, http.StatusOK, status, text)
		awaitLog(t, n, "still anonymous")
	}
	for _, n := range cluster.Nodes {
		assert.NotContains(t, n.Log(), "refused a relay")
		assert.NotContains(t, n.Log(), "refused an HTTP connection")
	}
}

func TestGuessingIsSlowedDownAndLocksNobodyOut(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{Nodes: 2})
	root := lockByUser(t, cluster)
	admin, err := client.New(cluster.Addrs(), client.WithCredentials(root.Credentials.User, string(root.Credentials.Secret)))
	require.NoError(t, err)
	defer admin.Close()
	shop := remoting.Credentials{User: "shop", Secret: "a chosen secret"}
	require.NoError(t, admin.PutUser(t.Context(), transport.User{Name: shop.User, Secret: shop.Secret, Rights: transport.Rights{Send: only("t")}}))
	_, err = cluster.WaitCaughtUp(t.Context())
	require.NoError(t, err)

	n, wrong := cluster.Nodes[1], remoting.Credentials{User: shop.User, Secret: "a guess"}
	insider := dial(t, n, remoting.Dialer{}, nil)
	require.NoError(t, insider.do(root.Credentials.Sign(send("t", ""))).Err())
	for way, guess := range map[string]func(){
		"on new connections":     func() { denied(t, dial(t, n, remoting.Dialer{Credentials: wrong}, nil).do(send("t", "")).Err()) },
		"on another user's":      func() { denied(t, insider.do(wrong.Sign(send("t", ""))).Err()) },
		"as a login to the HTTP": func() { fetch(t, n, remoting.Dialer{Credentials: wrong}, "/api/status", "") },
	} {
		// A busy machine only makes a guess slower.
		guesses := 0
		require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
			began := time.Now()
			guess()
			if time.Since(began) >= time.Second {
				return nil
			}
			guesses++
			if guesses == 100 {
				return fmt.Errorf("%w: %d guesses were answered at once", rig.ErrHopeless, guesses)
			}
			return fmt.Errorf("%d guesses so far", guesses)
		}), way)
	}

	// The user logs in from the guessers' address, and under the name that they try.
	for range 10 {
		guesser := dial(t, n, remoting.Dialer{Credentials: wrong}, nil)
		for range 30 {
			require.NoError(t, guesser.Notify(send("t", "")))
		}
	}
	dial(t, n, remoting.Dialer{Credentials: shop}, nil).store("t", "")
	status, text := fetch(t, n, remoting.Dialer{Credentials: shop}, "/api/status", "")
	assert.Equal(t, http.StatusOK, status, text)
}
