//go:build interop

package interop

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	tminus "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/rocketmq"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	ordersTopic, backlogTopic = "orders", "backlog"
	billing, audit            = "billing", "audit"
	ordersQueues              = 2 // on each broker

	appUser, appSecret       = "shop-app", "12345678"
	sourceUser, sourceSecret = "operator", "operator-secret"
	adminSecret              = "admin-secret"
)

const migrationACL = `accounts:
- accessKey: shop-app
  secretKey: 12345678
  defaultTopicPerm: DENY
  defaultGroupPerm: SUB
  topicPerms:
  - orders=PUB|SUB
  groupPerms:
  - other=DENY
- accessKey: operator
  secretKey: operator-secret
  admin: true
`

// migrationLevels times the first two retries by its third and fourth.
var migrationLevels = []time.Duration{time.Second, 2 * time.Second, 2 * time.Second, 3 * time.Second, 6 * time.Second, time.Hour}

const migrationLevelsSetting = "messageDelayLevel=1s 2s 2s 3s 6s 1h"

// migration is a RocketMQ, a tminus, and one application's process for each.
type migration struct {
	t         *testing.T
	source    []inspector // one for each broker
	hasTimers bool
	accounts  []string // the arguments of tminus import users

	servers        []string
	admin          *tminus.Client
	oldApp, newApp *driver.Process
}

// startMigration4 has three brokers, which go into two Raft groups.
func startMigration4(t *testing.T) *migration {
	settings := []string{migrationLevelsSetting, "aclEnable=true"}
	rocketmq.StartBrokers(t, classpath(t, "server4"), migrationACL, settings, settings, settings)
	m := &migration{t: t, accounts: []string{writeFile(t, migrationACL)}}
	first := rig.Start(t, lockedOptions(t, 1))
	second, err := first.NewGroup("broker-b", lockedOptions(t, 1))
	require.NoError(t, err)
	require.NoError(t, second.EndWith(t).Start(t.Context()))
	m.inspectSource(3)
	m.start(first, 2, javaClient(t, "java-4.9", java4))
	return m
}

// startMigration5 has its own users and policies, and rolls timers every 15 s, not every two days.
func startMigration5(t *testing.T) *migration {
	const providers = "org.apache.rocketmq.auth."
	rocketmq.StartBrokers(t, classpath(t, "server"), "", []string{
		migrationLevelsSetting, "recallMessageEnable=true", "timerRollWindowSlot=15",
		"authenticationEnabled=true", "authenticationMetadataProvider=" + providers + "authentication.provider.LocalAuthenticationMetadataProvider",
		"authorizationEnabled=true", "authorizationMetadataProvider=" + providers + "authorization.provider.LocalAuthorizationMetadataProvider",
		fmt.Sprintf(`initAuthenticationUser={"username":%q,"password":%q}`, sourceUser, sourceSecret),
		fmt.Sprintf(`innerClientAuthenticationCredentials={"accessKey":%q,"secretKey":%q}`, sourceUser, sourceSecret),
	})
	m := &migration{t: t, hasTimers: true, accounts: sourceArgs}
	m.inspectSource(1)
	const createUser, createPolicy = 3001, 3006
	require.NoError(t, m.raw(createUser, fmt.Sprintf(`{"username":%q,"password":%q,"userType":"Normal"}`, appUser, appSecret), "username", appUser).Err())
	require.NoError(t, m.raw(createPolicy, `{"subject":"User:shop-app","policies":[{"policyType":"Custom","entries":[
		{"resource":"Topic:ord*","actions":["Pub","Sub"],"decision":"Allow"},
		{"resource":"Group:*","actions":["Sub"],"decision":"Allow"},
		{"resource":"Group:other","actions":["Sub"],"decision":"Deny"}]}]}`, "subject", "User:"+appUser).Err())
	m.start(rig.Start(t, lockedOptions(t, 3)), 1, javaClient(t, "java-5", java5))
	return m
}

func writeFile(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func lockedOptions(t *testing.T, nodes int) rig.Options {
	secretFile := writeFile(t, adminSecret)
	return rig.Options{Nodes: nodes, Conf: migrationLevelsSetting, Customize: func(n *rig.Node) {
		n.Args = append(n.Args, "--admin-secret-file", secretFile)
		n.Dialer.Credentials = remoting.Credentials{User: "admin", Secret: adminSecret}
	}}
}

func (m *migration) inspectSource(brokers int) {
	on := target{nameServers: []string{rocketmq.NameServer}, broker: rocketmq.Broker}
	on.dialer.Credentials = remoting.Credentials{User: sourceUser, Secret: sourceSecret}
	first := inspect(m.t, on)
	var info transport.ClusterInfo
	first.eventually("RocketMQ's brokers", func() bool {
		require.NoError(m.t, remoting.DecodeReply(first.callOn(first.nameServer, remoting.RequestClusterInfo, nil, nil), &info))
		return len(info.Brokers) == brokers
	})
	for _, b := range info.Brokers {
		on.broker = b.Addresses[0]
		m.source = append(m.source, inspect(m.t, on))
	}
}

// start creates RocketMQ's topics, and connects to both sides.
func (m *migration) start(cluster *rig.Cluster, raftGroups int, app client) {
	var err error
	m.servers = cluster.Addrs()
	m.admin, err = tminus.New(m.servers, tminus.WithCredentials("admin", adminSecret))
	require.NoError(m.t, err)
	m.t.Cleanup(m.admin.Close)
	first := m.source[0]
	first.eventually("tminus's Raft groups", func() bool {
		status, err := m.admin.Status(m.t.Context())
		return err == nil && len(slices.DeleteFunc(status.Brokers, func(b transport.BrokerStatus) bool { return b.Waiting || !b.Up })) == raftGroups
	})
	// Consumers would otherwise find the topics of their retries only after 30 s.
	for topic, queues := range map[string]int32{ordersTopic: ordersQueues, backlogTopic: 1, transport.RetryPrefix + billing: 1, transport.RetryPrefix + audit: 1} {
		for _, b := range m.source {
			b.must(remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{Topic: topic, ReadQueues: queues, WriteQueues: queues, Perm: 6}, nil)
		}
		first.eventually("the route of "+topic, func() bool {
			var route transport.Route
			reply := first.callOn(first.nameServer, remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil)
			return reply.Err() == nil && remoting.DecodeReply(reply, &route) == nil && len(route.Queues) == len(m.source)
		})
	}
	app.command = append([]string{"env", driver.AccessKeyVariable + "=" + appUser, driver.SecretKeyVariable + "=" + appSecret}, app.command...)
	m.oldApp = app.launch(m.t, target{nameServers: []string{rocketmq.NameServer}})
	m.newApp = app.launch(m.t, target{nameServers: m.servers})
}

// raw makes a request for which tminus has no header. The fields are names and values.
func (m *migration) raw(code transport.Code, body string, fields ...string) *remoting.Frame {
	named := map[string]string{}
	for pair := range slices.Chunk(fields, 2) {
		named[pair[0]] = pair[1]
	}
	encoded, err := json.Marshal(named)
	require.NoError(m.t, err)
	header := fmt.Sprintf(`{"code":%d,"language":"GO","version":479,"extFields":%s}`, code, encoded)
	wire := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body))), uint32(len(header)))
	request, err := remoting.ReadFrame(bytes.NewReader(append(wire, header+body...)))
	require.NoError(m.t, err)
	reply, err := m.source[0].broker.Call(m.t.Context(), request)
	require.NoError(m.t, err)
	return reply
}

func nowMillis() string { return fmt.Sprint(time.Now().UnixMilli()) }

func (m *migration) subscribe(app *driver.Process, generation string, groups ...string) {
	for _, group := range groups {
		// On tminus, a group without its offsets would skip all that waits.
		start := map[bool]driver.Start{true: driver.FromFirst, false: driver.FromLast}[app == m.oldApp]
		require.NoError(m.t, app.Subscribe(m.t.Context(), driver.Subscription{
			Member: generation + "-" + group, Group: group, Topic: ordersTopic, Style: driver.Push, Tags: "*", Start: start, MaxRetries: 2,
		}))
	}
}

func (m *migration) stop(app *driver.Process, generation, group string) {
	require.NoError(m.t, app.Stop(m.t.Context(), generation+"-"+group))
	for _, b := range m.source {
		b.eventually(group+" to leave", func() bool { return len(b.members(group)) == 0 })
	}
}

func (m *migration) sendOne(message driver.Outgoing) driver.Receipt {
	receipts, err := m.oldApp.Send(m.t.Context(), driver.Send{Mode: driver.Sync, Topic: ordersTopic, Messages: []driver.Outgoing{message}})
	require.NoError(m.t, err)
	return receipts[0]
}

// fillBacklog fills a topic that no group has read, and returns the number of messages.
func (m *migration) fillBacklog() int {
	const batches, members = 40, 500
	var body []byte
	for range members {
		body = record.AppendBatch(body, record.BatchMember{Body: []byte(strings.Repeat("x", 200))})
	}
	for range batches {
		m.source[0].must(remoting.RequestSendBatch, &remoting.SendHeader{
			ProducerGroup: inspectorGroup, Topic: backlogTopic, Template: transport.TemplateTopic, BornMillis: time.Now().UnixMilli(), Batch: true,
		}, body)
	}
	return batches * members
}

// sourceState returns RocketMQ's topics, groups, and the offsets of the application's groups.
func (m *migration) sourceState() (state []string) {
	const topicConfigs = 21
	for _, b := range m.source {
		state = append(state, string(b.must(topicConfigs, nil, nil).Body), string(b.must(remoting.RequestGroupList, nil, nil).Body))
		for _, group := range []string{billing, audit, "TOOLS_CONSUMER"} {
			for queue := range int32(ordersQueues) {
				state = append(state, fmt.Sprint(m.committedInSource(b, group, ordersTopic, queue)))
			}
		}
	}
	return state
}

// committedInSource reads the table of offsets. Asked for one that it lacks, 4.9 makes one up.
func (m *migration) committedInSource(b inspector, group, topic string, queue int32) int64 {
	const consumerOffsets = 43
	var all struct {
		Offsets map[string]map[int32]int64 `json:"offsetTable"`
	}
	require.NoError(m.t, remoting.DecodeReply(b.must(consumerOffsets, nil, nil), &all))
	return all.Offsets[topic+"@"+group][queue]
}

// uncommitted returns, by group, the bodies at and after its offsets in RocketMQ.
func (m *migration) uncommitted() map[string][]string {
	bodies := map[string][]string{}
	for _, b := range m.source {
		for _, group := range []string{billing, audit} {
			for _, q := range []remoting.QueueHeader{{Topic: ordersTopic}, {Topic: ordersTopic, QueueID: 1}, {Topic: transport.RetryPrefix + group}} {
				bodies[group] = append(bodies[group], storedBodies(b.pull(remoting.PullHeader{
					QueueHeader: q, Offset: m.committedInSource(b, group, q.Topic, q.QueueID),
					Group: inspectorGroup, Flags: remoting.PullHasFilter, FilterKind: transport.FilterTag, Filter: "*",
				}))...)
			}
		}
	}
	return bodies
}
