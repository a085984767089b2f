package security

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// site is three nodes with all of their protection on.
type site struct {
	*rig.Cluster
	keys    rig.Keys
	admin   *client.Client
	secrets []string // every one that was used
}

// TestLockedCluster's parts share a cluster. The last three change it, or look back on the rest.
func TestLockedCluster(t *testing.T) {
	t.Parallel()
	s := &site{keys: rig.MakeKeys(t)}
	s.Cluster = rig.Start(t, rig.Options{Customize: s.keys.Secure, Conf: "messageDelayLevel=10ms\ntransactionTimeOut=100\ntransactionCheckInterval=100\ntransactionCheckMax=100000"})
	s.admin, s.secrets = s.client(t, s.keys.Admin), []string{string(s.keys.Admin.Credentials.Secret)}

	t.Run("every request code is guarded", s.everyCodeIsGuarded)
	t.Run("rights go by pattern", s.rightsGoByPattern)
	t.Run("there is no way round to another's messages", s.noWayRound)
	t.Run("a half message goes only to who may send it", s.checksGoToSenders)
	t.Run("a reply goes only to the user who asked", s.repliesGoToTheRequester)
	t.Run("a right ends at once", s.rightsEndAtOnce)
	t.Run("a denied heartbeat claims nothing", s.deniedHeartbeatsClaimNothing)
	t.Run("watching needs only the topic", s.watchingNeedsOnlyTheTopic)
	t.Run("retries name only topics that their user may read", s.retriesNameOnlyReadableTopics)
	t.Run("commands", s.commands)
	t.Run("HTTP needs a login", s.httpNeedsLogin)
	t.Run("clients need TLS", s.clientsNeedTLS)
	t.Run("peers need a certificate", s.peersNeedCertificates)
	t.Run("gossip needs the key", s.gossipNeedsKey)
	t.Run("certificates are reloaded", s.certificatesAreReloaded)
	t.Run("users reach a broker name that is added", s.usersReachNewBrokerName)
	t.Run("no secret is shown", s.noSecretIsShown)
}

// user adds one with a new name and secret.
func (s *site) user(t *testing.T, rights transport.Rights) remoting.Dialer {
	t.Helper()
	user := transport.User{Name: "u" + rand.Text()[:8], Secret: transport.Secret(rand.Text()), Rights: rights}
	require.NoError(t, s.admin.PutUser(t.Context(), user))
	s.secrets = append(s.secrets, string(user.Secret))
	return s.as(user.Name, user.Secret)
}

func (s *site) as(user string, secret transport.Secret) remoting.Dialer {
	return remoting.Dialer{Credentials: remoting.Credentials{User: user, Secret: secret}, TLS: s.keys.Admin.TLS}
}

func (s *site) client(t *testing.T, d remoting.Dialer) *client.Client {
	t.Helper()
	c, err := client.New(s.Addrs(), client.WithCredentials(d.Credentials.User, string(d.Credentials.Secret)), client.WithTLS(d.TLS))
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func (s *site) roles(t *testing.T) (leader, follower *rig.Node) {
	t.Helper()
	leader, err := s.Leader(t.Context())
	require.NoError(t, err)
	return leader, s.Others(leader)[0]
}

// caller makes raw requests of one node.
type caller struct {
	t *testing.T
	*remoting.Conn
}

func dial(t *testing.T, n *rig.Node, d remoting.Dialer, handle func(*remoting.Frame)) caller {
	t.Helper()
	conn, err := d.Dial(t.Context(), n.Addr(), handle)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return caller{t, conn}
}

// relayed connects to a follower, so that requests take the longer way.
func (s *site) relayed(t *testing.T, d remoting.Dialer) caller {
	t.Helper()
	_, follower := s.roles(t)
	return dial(t, follower, d, nil)
}

// do repeats a request that met an election, as any may on a busy machine.
func (c caller) do(request *remoting.Frame) (reply *remoting.Frame) {
	c.t.Helper()
	require.NoError(c.t, rig.Until(c.t.Context(), func(ctx context.Context) (err error) {
		if reply, err = c.Call(ctx, request); err == nil && (reply.Code == transport.ReplyUnavailable || reply.Code == transport.ReplyOutcomeUnknown) {
			return reply.Err()
		}
		return err
	}))
	return reply
}

func (c caller) ask(code transport.Code, header remoting.Header) error {
	c.t.Helper()
	return c.do(remoting.NewRequest(code, header, nil)).Err()
}

func denied(t *testing.T, err error, what ...any) {
	t.Helper()
	assert.True(t, transport.IsDenial(err), "%v got %v", what, err)
}

// outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	exit           int
}

// tminus runs a command, with these variables and none of tminus's others.
func tminus(t *testing.T, variables []string, args ...string) outcome {
	t.Helper()
	binary, err := rig.Binary()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TMINUS_") })
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, variables), &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the outcome has its exit code
	return outcome{strings.TrimSpace(stdout.String()), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (o outcome) succeeds(t *testing.T) string {
	t.Helper()
	require.Zero(t, o.exit, o.stderr)
	return o.stdout
}

func (o outcome) fails(t *testing.T, exit int, reason string) {
	t.Helper()
	assert.Equal(t, exit, o.exit, o.stderr)
	assert.Contains(t, o.stderr, reason)
}

func (s *site) variables(d remoting.Dialer) []string {
	return []string{
		"TMINUS_SERVER=" + s.NameServers(), "TMINUS_TLS_CA=" + s.keys.File("ca.crt"),
		"TMINUS_USER=" + d.Credentials.User, "TMINUS_SECRET=" + string(d.Credentials.Secret),
	}
}

// fetch makes a GET, or a POST if there is a body.
func fetch(t *testing.T, n *rig.Node, d remoting.Dialer, path, body string) (status int, text string) {
	t.Helper()
	url, method := n.URL(path), http.MethodGet
	if d.TLS != nil {
		url = strings.Replace(url, "http", "https", 1)
	}
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	if d.Credentials.User != "" {
		request.SetBasicAuth(d.Credentials.User, string(d.Credentials.Secret))
	}
	response, err := (&http.Transport{TLSClientConfig: d.TLS, DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	if response.StatusCode == http.StatusUnauthorized {
		assert.Contains(t, response.Header.Get("WWW-Authenticate"), "Basic", "or a browser would not ask")
	}
	return response.StatusCode, string(content)
}
