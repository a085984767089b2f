package groups

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	thresholdBytes = 100_000
	bodyBytes      = 20_000
)

// session makes raw requests about a group and a topic that share a name.
type session struct {
	*testing.T
	cluster *rig.Cluster
	name    string
}

func start(t *testing.T, name, conf string) session {
	return session{T: t, cluster: rig.Start(t, rig.Options{Conf: conf})}.about(name)
}

func (d session) about(name string) session {
	d.name = name
	require.NoError(d, d.cluster.CreateTopic(d.Context(), name, 1))
	return d
}

func (d session) queue() remoting.QueueHeader { return remoting.QueueHeader{Topic: d.name} }

// call returns the cluster's reply, whatever its code.
func (d session) call(request *remoting.Frame) *remoting.Frame {
	d.Helper()
	reply, err := d.cluster.Call(d.Context(), request)
	require.NotNil(d, reply, "%v", err)
	return reply
}

func (d session) until(check func() error) {
	d.Helper()
	require.NoError(d, rig.Until(d.Context(), func(context.Context) error { return check() }))
}

func (d session) put(messages int) {
	for range messages {
		require.NoError(d, d.call(rig.SendRequest(d.queue(), "", 0, make([]byte, bodyBytes))).Err())
	}
}

func (d session) commit(offset int64) transport.Code {
	return d.call(remoting.NewRequest(remoting.RequestCommitOffset,
		&remoting.CommitOffsetHeader{QueueHeader: d.queue(), Group: d.name, Offset: offset}, nil)).Code
}

func (d session) committed() int64 {
	offset, err := d.cluster.CommittedOffset(d.Context(), d.name, d.queue())
	require.NoError(d, err)
	return offset
}

// pull is as a Java push consumer's, which commits as it pulls.
func (d session) pull(offset, commit int64) (reply *remoting.Frame) {
	d.Helper()
	d.until(func() error {
		reply = d.call(remoting.NewRequest(remoting.RequestPull, &remoting.PullHeader{
			QueueHeader: d.queue(), Group: d.name, Offset: offset, CommitOffset: commit, MaxMessages: 1,
			Flags: remoting.PullHasFilter | remoting.PullCommits, Filter: "*",
		}, nil))
		if reply.Code == transport.ReplyNothingNew { // every pull here has an answer, but not during an election
			return reply.Err()
		}
		return nil
	})
	return reply
}

func (d session) requireMoved(reply *remoting.Frame, to int64) {
	d.Helper()
	require.Equal(d, transport.ReplyOffsetMoved, reply.Code, reply.Remark)
	_, next, err := rig.DecodePull(reply)
	require.NoError(d, err)
	require.Equal(d, to, next)
}

func (d session) reset(h remoting.ResetOffsetHeader) error {
	h.Group, h.Topic = d.name, d.name
	return d.call(remoting.NewRequest(remoting.RequestResetOffset, &h, nil)).Err()
}

// join makes the group a running one, through every node.
func (d session) join(model string) {
	for _, n := range d.cluster.Running() {
		d.connect(n, "member", model)
	}
}

// connect returns a new connection, which has sent a member's heartbeat.
func (d session) connect(through *rig.Node, clientID, model string) *remoting.Conn {
	beat := remoting.EncodeBody(remoting.Heartbeat{ClientID: clientID, Consumers: []remoting.Consumer{{
		Group: d.name, Model: model, Subscriptions: []remoting.Subscription{{Topic: d.name, Filter: "*"}},
	}}})
	conn, err := remoting.Dial(d.Context(), through.Addr(), nil)
	require.NoError(d, err)
	d.Cleanup(conn.Close)
	d.until(func() error {
		reply, err := conn.Call(d.Context(), remoting.NewRequest(remoting.RequestHeartbeat, nil, beat))
		require.NoError(d, err)
		return reply.Err()
	})
	return conn
}

func (d session) config() (config remoting.GroupConfig) {
	reply := d.call(remoting.NewRequest(remoting.RequestGroupConfig, &remoting.GroupConfigHeader{Group: d.name}, nil))
	require.NoError(d, errors.Join(reply.Err(), reply.DecodeBody(&config)))
	return config
}

func (d session) awaitOff() {
	d.Helper()
	d.until(func() error {
		if d.config().Enabled {
			return fmt.Errorf("%s is still on", d.name)
		}
		return nil
	})
}

func (d session) killLeader() {
	leader, err := d.cluster.Leader(d.Context())
	require.NoError(d, err)
	leader.Kill()
	require.NoError(d, d.cluster.Start(d.Context()))
}

func (d session) logs() (all string) {
	for _, n := range d.cluster.Nodes {
		all += n.Log()
	}
	return all
}

func TestAResetOutlastsCommitsAndAFailover(t *testing.T) {
	t.Parallel()
	d := start(t, "billing", "")
	d.put(6)
	require.Equal(t, transport.ReplySuccess, d.commit(5))
	require.NoError(t, d.reset(remoting.ResetOffsetHeader{QueueID: new(int32(0)), Offset: new(int64(2))}))
	d.requireMoved(d.pull(5, 5), 2)

	d.killLeader()
	assert.Equal(t, transport.ReplyOffsetMoved, d.commit(6))
	d.requireMoved(d.pull(6, 6), 2)
	d.requireMoved(d.pull(2, 1), 2)
	assert.EqualValues(t, 2, d.committed())
	require.NoError(t, d.pull(2, 2).Err())
	require.NoError(t, d.pull(3, 3).Err())
	assert.EqualValues(t, 3, d.committed())

	require.NoError(t, d.reset(remoting.ResetOffsetHeader{Millis: remoting.ResetToEnd}))
	require.NoError(t, d.pull(4, 3).Err(), "without force, nothing is skipped")
	require.NoError(t, d.reset(remoting.ResetOffsetHeader{Millis: time.Now().Add(time.Hour).UnixMilli(), Force: true}))
	assert.EqualValues(t, 6, d.committed())

	assert.ErrorContains(t, d.reset(remoting.ResetOffsetHeader{QueueID: new(int32(0)), Offset: new(int64(99))}), "outside queue 0")
	assert.ErrorContains(t, d.reset(remoting.ResetOffsetHeader{QueueID: new(int32(1))}), "has queues 0 to 0")
	d = d.about("screens")
	assert.ErrorContains(t, d.reset(remoting.ResetOffsetHeader{}), "group not found")
	d.join(transport.ModelBroadcasting)
	assert.NoError(t, d.reset(remoting.ResetOffsetHeader{}), "a broadcast that is running")
}

func TestASlowGroupIsSwitchedOffAndGetsAFairSecondChance(t *testing.T) {
	t.Parallel()
	const pastThreshold = thresholdBytes/bodyBytes + 1
	slow := start(t, "slow", fmt.Sprint("disableConsumeIfConsumerReadSlowly=true\nconsumerFallbehindThreshold=", thresholdBytes))
	// The job takes groups by name, so "witness" going off shows that it has seen the others.
	stopped, witness := slow.about("stopped"), slow.about("witness")
	for _, d := range []session{slow, stopped, witness} {
		require.Equal(t, transport.ReplySuccess, d.commit(0))
		d.put(1)
	}
	slow.join(transport.ModelClustering)
	require.NoError(t, slow.pull(0, 0).Err())

	slow.put(pastThreshold)
	slow.awaitOff()
	reason := slow.config().Reason
	assert.Contains(t, reason, "bytes behind in queue 0 of slow, and consumerFallbehindThreshold is 100000")
	slow.until(func() error {
		if !strings.Contains(slow.logs(), reason) {
			return errors.New("the reason is not in the log")
		}
		return nil
	})
	slow.killLeader()
	refusal := slow.pull(0, 0)
	assert.Equal(t, transport.ReplyNoPermission, refusal.Code)
	assert.Contains(t, refusal.Remark, reason)

	on := remoting.EncodeBody(remoting.GroupConfig{Name: slow.name, Enabled: true})
	require.NoError(t, slow.call(remoting.NewRequest(remoting.RequestUpdateGroup, nil, on)).Err())
	slow.put(1)
	witness.join(transport.ModelClustering)
	witness.awaitOff()
	assert.NoError(t, slow.pull(0, 0).Err(), "it is as far behind as ever, but has lost little since")
	assert.True(t, stopped.config().Enabled, "a group that reads nothing does no harm")

	slow.put(pastThreshold)
	slow.awaitOff()
}

func TestTheDailyCountsOutlastAFailover(t *testing.T) {
	t.Parallel()
	d := start(t, "counted", "")
	totals := func(n *rig.Node) string {
		var info remoting.RuntimeInfo
		reply, err := rig.Call(t.Context(), n.Addr(), remoting.NewRequest(remoting.RequestRuntimeInfo, nil, nil))
		require.NoError(t, err)
		require.NoError(t, reply.DecodeBody(&info))
		return info.Table["msgPutTotalTodayNow"] + " in, " + info.Table["msgGetTotalTodayNow"] + " out"
	}
	d.put(3)
	for pulled := 1; pulled <= 2; pulled++ {
		require.NoError(t, d.pull(0, 0).Err())
		for _, n := range d.cluster.Nodes {
			d.until(func() error {
				if got := totals(n); got != "3 in, "+strconv.Itoa(pulled)+" out" {
					return fmt.Errorf("%s says %s", n, got)
				}
				return nil
			})
		}
		d.killLeader()
	}
}

func TestAWaitingSendLeavesAWaterMark(t *testing.T) {
	t.Parallel()
	c := rig.Prepare(t, rig.Options{})
	alone := c.Nodes[0]
	require.NoError(t, alone.Start())
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		_, err := alone.Status(ctx)
		return err
	}))
	assert.NotContains(t, alone.Log(), "water marks")

	// Without a majority, a send is held for longer than the job's period.
	_, err := rig.Call(t.Context(), alone.Addr(), rig.SendRequest(remoting.QueueHeader{Topic: "orders"}, "", 0, []byte("x")))
	require.ErrorContains(t, err, "no leader")
	assert.Regexp(t, `water marks\s+\{"send": \{"waiting": 1, "oldest": "[0-9.]+m?s"\}\}`, alone.Log())
}
