//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tminus "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// TestMigration takes the steps of docs/migration.md, there and back, while a stock
// producer sends and two groups consume. RocketMQ has ACL, and the applications
// keep their credentials.
func TestMigration(t *testing.T) {
	if testing.Short() || errNoNamespace != nil {
		t.Skip("this starts RocketMQ, in a network namespace:", errNoNamespace)
	}
	t.Run("4.9", func(t *testing.T) { migrate(startMigration4(t)) })
	t.Run("5", func(t *testing.T) { migrate(startMigration5(t)) })
}

func migrate(m *migration) {
	t := m.t
	traffic := startTraffic(m)
	m.subscribe(m.oldApp, "old", billing, audit)
	poison := m.sendOne(driver.Outgoing{Body: "poison", Properties: map[string]string{driver.FailUntil: "99"}})
	traffic.awaitRetries(m.oldApp, "old-"+billing, "old-"+audit)
	m.stop(m.oldApp, "old", audit) // so that the groups are at different offsets
	far := m.sendFarOff()
	backlog := m.fillBacklog()

	t.Log("a dry run, and one without the right")
	var complaint strings.Builder
	denied := m.importCommand("--from-secret-file", writeFile(t, "not the secret"))
	denied.Stderr = &complaint
	m.finish(denied, 1)
	assert.Contains(t, complaint.String(), "give an admin's --from-user")
	report := m.importOnce(1, "--dry-run")
	assert.EqualValues(t, backlog, report.topic(backlogTopic).Queued.Copied)
	topics, err := m.admin.Topics(t.Context())
	require.NoError(t, err)
	assert.Empty(t, topics)

	t.Log("copy ahead, be killed, and resume")
	m.killImportMidway()
	report = m.importOnce(1)
	assert.Contains(t, report.text, billing+" still consumes it")
	assert.EqualValues(t, backlog, report.topic(backlogTopic).Queued.InTminus)
	assert.Zero(t, report.topic(ordersTopic).Pending.InTminus)
	m.run(0, append([]string{"import", "users"}, m.accounts...)...)
	traffic.awaitMore(60)

	t.Log("move the consumers")
	m.stop(m.oldApp, "old", billing)
	uncommitted := m.uncommitted()
	untouched := m.sourceState()
	report, stopFollowing := m.follow()
	assert.Empty(t, report.NotCarried)
	m.subscribe(m.newApp, "new", billing, audit)
	m.checkFarOff(far)
	traffic.awaitMore(60)

	t.Log("move the producer")
	traffic.switchTo(m.newApp)
	traffic.awaitMore(30)
	stopFollowing()
	assert.Contains(t, m.finish(m.importCommand(), 0), "Nothing is left behind.")
	traffic.switchTo(nil)
	traffic.checkConsumed(func(sent) bool { return true }, "old", "new")
	traffic.checkNoneEarly()
	traffic.checkSeenTwice(uncommitted)
	assert.Equal(t, untouched, m.sourceState(), "the import only reads")
	m.checkDeadLetter(poison.ID)

	t.Log("repeat it, now that RocketMQ has released what was copied as pending")
	report = m.importOnce(0)
	for _, topic := range report.Topics {
		assert.Zero(t, topic.Queued.Copied+topic.Pending.Copied, topic.Name)
	}
	assert.EqualValues(t, len(far.kept), report.topic(ordersTopic).Pending.InTminus)

	t.Log("go back")
	traffic.switchTo(m.newApp)
	traffic.awaitMore(12)
	m.subscribe(m.oldApp, "back", billing, audit)
	traffic.switchTo(m.oldApp)
	traffic.awaitMore(12)
	traffic.switchTo(nil)
	traffic.checkConsumed(func(s sent) bool { return s.by == m.oldApp }, "old", "back")
	traffic.checkConsumed(func(s sent) bool { return s.by == m.newApp }, "new")
	if m.hasTimers {
		m.checkPopRetry()
	}
}

// farOff are messages that stay pending for the whole test.
type farOff struct {
	sent, sentBy                                time.Time // when those with a level were accepted
	retry                                       driver.Receipt
	kept                                        []driver.Receipt
	at                                          time.Time // when the timers are due
	recalledBefore, recalledAfter, recalledHere driver.Receipt
}

func (m *migration) sendFarOff() farOff {
	f := farOff{sent: time.Now().Truncate(time.Millisecond)}
	f.kept = append(f.kept, m.sendOne(driver.Outgoing{Body: "far level", Keys: []string{"far"}, DelayLevel: len(migrationLevels)}))
	f.retry = m.sendOne(driver.Outgoing{Body: "far retry"})
	host, position, err := record.ParseMessageID(f.retry.OffsetID)
	require.NoError(m.t, err)
	holder := m.source[slices.IndexFunc(m.source, func(b inspector) bool { return b.broker.RemoteAddr().String() == host.String() })]
	holder.must(remoting.RequestSendBack, &remoting.SendBackHeader{
		Group: billing, Position: position, DelayLevel: int32(len(migrationLevels)), MaxReconsumeTimes: new(int32(2)),
	}, nil)
	f.sentBy = time.Now()
	if m.hasTimers {
		f.at = time.Now().Add(time.Hour).Truncate(time.Millisecond)
		timer := driver.Outgoing{Body: "far timer", Keys: []string{"far"}, AtMillis: f.at.UnixMilli()}
		f.kept = append(f.kept, m.sendOne(timer))
		f.recalledBefore, f.recalledAfter, f.recalledHere = m.sendOne(timer), m.sendOne(timer), m.sendOne(timer)
		m.recall(m.oldApp, f.recalledBefore)
	}
	return f
}

func (m *migration) recall(by *driver.Process, timer driver.Receipt) {
	require.NoError(m.t, by.Recall(m.t.Context(), driver.Recall{Topic: ordersTopic, Handle: timer.RecallHandle}))
}

func (m *migration) checkFarOff(f farOff) {
	t := m.t
	lookUp := func(r driver.Receipt) tminus.Pending {
		pending, err := m.admin.LookupPending(t.Context(), ordersTopic, r.ID)
		require.NoError(t, err)
		return pending
	}
	level := lookUp(f.kept[0])
	assert.Equal(t, []string{"far"}, level.Keys)
	assert.WithinRange(t, level.Due.Add(-time.Hour), f.sent, f.sentBy)
	retry, err := m.admin.LookupPending(t.Context(), transport.RetryPrefix+billing, f.retry.ID)
	require.NoError(t, err)
	assert.WithinRange(t, retry.Due.Add(-time.Hour), f.sent, f.sentBy)
	if !m.hasTimers {
		return
	}
	assert.True(t, f.at.Equal(lookUp(f.kept[1]).Due))
	_, err = m.admin.LookupPending(t.Context(), ordersTopic, f.recalledBefore.ID)
	assert.ErrorIs(t, err, tminus.ErrNotFound)

	require.Equal(t, transport.StatePending, lookUp(f.recalledAfter).State)
	m.recall(m.oldApp, f.recalledAfter)
	m.source[0].eventually("the recall in tminus", func() bool { return lookUp(f.recalledAfter).State == transport.StateCancelled })
	m.recall(m.newApp, f.recalledHere)
	assert.Equal(t, transport.StateCancelled, lookUp(f.recalledHere).State)
}

func (m *migration) checkDeadLetter(id string) {
	letters, err := m.admin.Lookup(m.t.Context(), transport.DeadLetterPrefix+billing, id)
	require.NoError(m.t, err)
	assert.Equal(m.t, "poison", string(letters.Body))
	group, err := m.admin.Group(m.t.Context(), billing)
	require.NoError(m.t, err)
	assert.EqualValues(m.t, 1, group.DeadLetters)
}

// checkPopRetry abandons a lease in RocketMQ, which has by then moved the group's offset past the message.
func (m *migration) checkPopRetry() {
	const topic, group = "popped_topic", "pop_group"
	source := m.source[0]
	source.must(remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{Topic: topic, ReadQueues: 1, WriteQueues: 1, Perm: 6}, nil)
	source.put(topic, 0, "abandoned")
	source.eventually("a lease", func() bool {
		return len(m.raw(remoting.RequestPop, "", "consumerGroup", group, "topic", topic, "queueId", "-1", "maxMsgNums", "1", "invisibleTime", "5000",
			"pollTime", "0", "initMode", "0", "bornTime", nowMillis()).Body) > 0
	})
	_, stopFollowing := m.follow()
	defer stopFollowing()
	require.NoError(m.t, m.admin.PutUser(m.t.Context(), transport.User{Name: appUser, Rights: transport.Rights{Admin: true}}))
	require.NoError(m.t, m.newApp.Subscribe(m.t.Context(), driver.Subscription{Member: group, Group: group, Topic: topic, Style: driver.Pop, Tags: "*", Start: driver.FromLast}))
	source.eventually("the abandoned message", func() bool { return len(m.newApp.Deliveries(group)) > 0 })
	d := m.newApp.Deliveries(group)[0]
	assert.Equal(m.t, "abandoned", d.Body)
	assert.Equal(m.t, topic, d.Topic)
	assert.Equal(m.t, 1, d.Retries)
}
