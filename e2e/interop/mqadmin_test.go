//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	clusterName = "DefaultCluster"

	// viaVIPChannel is how RocketMQ Dashboard runs the same library.
	viaVIPChannel = "-Dcom.rocketmq.sendMessageWithVIPChannel=true"
)

// TestMqadmin takes each line of mqadmin through the life of a topic and a group,
// beside a client of its own line. Each has a cluster to itself, so that the
// figures that it prints are known.
func TestMqadmin(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"5":   func(t *testing.T) { administer(t, "admin5", javaClient(t, "java-5", java5), `V5_5_0`, viaVIPChannel) },
		"4.9": func(t *testing.T) { administer(t, "admin4", javaClient(t, "java-4.9", java4), `V4_9_8`) },
	})
}

// administration is a scene with an operator.
type administration struct {
	*scene
	*mqadmin
}

func administer(t *testing.T, module string, with client, release string, flags ...string) {
	on := startTminus(t)
	a := administration{newScene(t, on, with, with.launch(t, on)), startMqadmin(t, on, module, flags...)}
	newScene(t, on, with, a.process).warmUp()
	// On a busy machine, a cold JVM spends its first command's time before it has connected.
	a.eventually("mqadmin to warm up", func() bool { return !strings.Contains(a.try("topicList"), "Exception") })

	a.createsTopic()
	receipts := a.produce(driver.Sync,
		driver.Outgoing{Body: "placed", Tag: "new", Keys: []string{"order-1"}},
		driver.Outgoing{Body: "paid", Tag: "done", Keys: []string{"order-1"}},
		driver.Outgoing{Body: "remind", Tag: "new", DelayLevel: 1},
	)
	a.awaitStored(a.topic, 3)
	a.describesTopic()
	a.switchesGroup()
	consumer := a.join("a", driver.Subscription{Tags: "new"})
	consumer.await(2)
	// This is the commit that the consumer would make ten seconds after its start.
	a.must(remoting.RequestCommitOffset, &remoting.CommitOffsetHeader{
		QueueHeader: remoting.QueueHeader{Topic: a.topic}, Group: a.group, Offset: 3,
	}, nil)
	a.describesGroup(consumer, release)
	a.findsMessages(receipts)
	a.countsTraffic()
	a.asksClients(consumer, receipts[0], release)
	a.exportsMetadata()
	assert.Contains(t, a.try("deleteSubGroup", "-c", clusterName, "-g", a.group), "stop its consumers first")
	consumer.leave()
	a.resetsStoppedGroup()
	a.describesCluster()
	a.changesSettings()
	a.deletesAll()
}

func (a administration) createsTopic() {
	a.run("updateTopic", "-c", clusterName, "-t", a.topic, "-r", "1", "-w", "1").has(`create topic to \S+ success\.`)
	a.eventually("the route", func() bool { return a.queues(a.topic) == 1 })
	assert.Contains(a.scene.t, a.try("updateTopic", "-c", clusterName, "-t", "huge", "-r", "5000"), "must be 1 to 1024")
	assert.Contains(a.scene.t, a.try("updateTopic", "-c", clusterName, "-t", a.topic, "-o", "true"), "does not support order=true")
	if a.client.family == java5 {
		a.run("updateTopic", "-c", clusterName, "-t", a.topic, "-r", "1", "-w", "1", "-a", "+message.type=DELAY")
	}
}

func (a administration) describesTopic() {
	a.run("topicList").has("%s", a.topic)
	a.run("topicRoute", "-t", a.topic).has(`"readQueueNums":\s*1,`).has(`"brokerName":\s*"broker-a",`)
	a.run("topicStatus", "-t", a.topic).has(`broker-a 0 0 3 %d-.*`, time.Now().UTC().Year())
	a.run("topicStatus", "-t", transport.ScheduleTopic).has(`broker-a 0 1 1`).has(`broker-a %d 0 0`, len(levels)-1)
}

func (a administration) switchesGroup() {
	pull := func() error {
		return a.call(remoting.RequestPull, &remoting.PullHeader{
			QueueHeader: remoting.QueueHeader{Topic: a.topic}, Group: a.group, Flags: remoting.PullHasFilter, Filter: "*",
		}, nil).Err()
	}
	a.run("updateSubGroup", "-c", clusterName, "-g", a.group, "-s", "false").has(`create subscription group to \S+ success\.`)
	assert.ErrorContains(a.scene.t, pull(), "is switched off")
	a.run("updateSubGroup", "-c", clusterName, "-g", a.group, "-s", "true")
	assert.NoError(a.scene.t, pull())
}

func (a administration) describesGroup(consumer member, release string) {
	a.run("consumerConnection", "-g", a.group).
		has(`.*@%s 127\.0\.0\.1:\d+ JAVA %s`, consumer.name, release).
		has(`.*%s .*new`, a.topic).
		has(`MessageModel: CLUSTERING`)
	a.run("consumerProgress", "-g", a.group).has(`%s broker-a 0 3 3 0 .*`, a.topic).has(`(Consume )?Diff Total: 0`)
	a.run("consumerProgress").has(`%s 1 %s PUSH CLUSTERING \d+ 0`, a.group, release)
	a.run("topicList", "-c").has(`%s %s %s`, clusterName, a.topic, a.group)
}

func (a administration) byID(sent driver.Receipt) []string {
	if a.client.family == java5 {
		return []string{"-i", sent.OffsetID, "-t", a.topic}
	}
	return []string{"-i", sent.OffsetID}
}

func (a administration) findsMessages(receipts []driver.Receipt) {
	for _, r := range receipts { // mqadmin leaves each body that it shows in a file
		a.scene.t.Cleanup(func() { assert.NoError(a.scene.t, os.RemoveAll("/tmp/rocketmq/msgbodys/"+r.ID)) })
	}
	const track = `MessageTrack \[consumerGroup=%s, trackType=%s,.*`
	a.run("queryMsgById", a.byID(receipts[0])...).has(`Keys: \[order-1\]`).has(`Queue Offset: 0`).has(track, a.group, "CONSUMED")
	byKey := a.run("queryMsgByKey", "-t", a.topic, "-k", "order-1").has(`%s 0 0.*`, receipts[0].ID).has(`%s 0 1.*`, receipts[1].ID)
	assert.Len(a.scene.t, regexp.MustCompile(`(?m)^ *`+receipts[0].ID).FindAllString(byKey.text, -1), 1, "though it asks both broker names")
	a.run("queryMsgByUniqueKey", "-t", a.topic, "-i", receipts[1].ID).has(`Tags: \[done\]`).has(track, a.group, "CONSUMED_BUT_FILTERED")
	assert.Contains(a.scene.t, a.try("queryMsgByKey", "-t", a.topic, "-k", "order-2"), "no message")
}

func (a administration) countsTraffic() {
	// The rates are those of the last minute, which a busy machine may have spent since the sends.
	// Out have gone one message to the pull that tried the switch, and two to the consumer: three, if its pull overtook its filter.
	a.run("statsAll", "-t", a.topic).has(`%s %s 0 \d+\.\d\d \d+\.\d\d 3 [34]`, a.topic, a.group)
	a.run("brokerConsumeStats", "-b", a.target.broker).has(`%s %s broker-a 0 3 3 0 .*`, a.topic, a.group).has(`Diff Total: 0`)
}

func (a administration) asksClients(consumer member, sent driver.Receipt, release string) {
	a.eventually("the producer's heartbeat", func() bool {
		return a.call(remoting.RequestProducerConnections, &remoting.ProducerGroupHeader{Group: "interop"}, nil).Err() == nil
	})
	a.run("producerConnection", "-g", "interop", "-t", a.topic).has(`0001 \S+@\S+ 127\.0\.0\.1:\d+ JAVA %s`, release).lacks("0002 ")
	a.run("producer", "-b", a.target.broker).has(`producer group \(interop\) instance : clientId=\S+@.*language=JAVA.*`)

	id := a.members(a.group)[0]
	// It prints a setting that has "Exception" in its name.
	printout{a.scene.t, a.try("consumerStatus", "-g", a.group, "-i", id)}.has(`#Consumer Offset#`).has(`%s broker-a 0 \d+`, a.topic)
	assert.Contains(a.scene.t, a.try("consumerStatus", "-g", a.group, "-i", "nobody"), "is not online")
	a.run("queryMsgById", append(a.byID(sent), "-g", a.group, "-d", id)...).has(`.*consumeResult=CR_SUCCESS.*`)
	assert.ElementsMatch(a.scene.t, []string{"placed", "remind", "placed"}, bodies(consumer.await(3)))
}

func (a administration) exportsMetadata() {
	dir := a.scene.t.TempDir()
	a.run("exportMetadata", "-c", clusterName, "-f", dir)
	exported, err := os.ReadFile(filepath.Join(dir, "metadata.json"))
	require.NoError(a.scene.t, err)
	assert.Regexp(a.scene.t, `"topicName":\s*"`+a.topic, string(exported))
	assert.Regexp(a.scene.t, `"groupName":\s*"`+a.group, string(exported))
	assert.NotContains(a.scene.t, string(exported), transport.ScheduleTopic)
}

func (a administration) resetsStoppedGroup() {
	assert.Contains(a.scene.t, a.try("consumerConnection", "-g", a.group), "has no consumer online")
	released := fmt.Sprint(a.stored(a.topic)[2].StoreMillis)
	a.run("resetOffsetByTime", "-g", a.group, "-t", a.topic, "-s", released).has(`broker-a 0 2`)
	a.run("resetOffsetByTime", "-g", a.group, "-t", a.topic, "-s", "now", "-f", "false").has(`broker-a 0 2`)
	a.run("consumerProgress", "-g", a.group).has(`%s broker-a 0 3 2 1 .*`, a.topic).has(`(Consume )?Diff Total: 1`)
	a.join("b", driver.Subscription{}).getsExactly("remind")
	assert.Contains(a.scene.t, a.try("resetOffsetByTime", "-g", "nobody", "-t", a.topic, "-s", "now"), `group not found: "nobody"`)
}

func (a administration) describesCluster() {
	list := a.run("clusterList")
	for _, address := range a.target.nameServers {
		list.has(`%s broker-a [012] %s tminus \d+\.\d\d\(\d+,\d+ms\) .*`, clusterName, address)
	}
	list.lacks("null")
	a.run("clusterList", "-m").has(`%s broker-a \d+ \d+ \d+ \d+`, clusterName)
	a.run("brokerStatus", "-b", a.target.broker).
		has(`scheduleMessageOffset_1\s*: 1,1`).
		has(`msgPutTotalTodayNow\s*: [4-9]`). // warming up may have taken more than one
		has(`msgGetTotalTodayNow\s*: [1-9]\d*`)
}

func (a administration) changesSettings() {
	a.run("getBrokerConfig", "-b", a.target.broker).has(`messageDelayLevel = 1s 2s 1s 2s 4s`).has(`listen = %s`, a.target.broker)
	a.run("updateBrokerConfig", "-c", clusterName, "-k", "messageDelayLevel", "-v", "3s 1d").has(`update broker config success.*`)
	a.run("getBrokerConfig", "-c", clusterName).has(`messageDelayLevel = 3s 1d`)
	assert.Contains(a.scene.t, a.try("updateBrokerConfig", "-b", a.target.broker, "-k", "messageDelayLevel", "-v", "3x"), `level 1 is "3x"`)
}

func (a administration) deletesAll() {
	a.run("deleteSubGroup", "-c", clusterName, "-g", a.group, "-r", "true").has(`delete subscription group \[%s\] .*success\.`, a.group)
	assert.Equal(a.scene.t, transport.ReplyNoGroup, a.call(remoting.RequestGroupConfig, &remoting.GroupConfigHeader{Group: a.group}, nil).Code)
	assert.EqualValues(a.scene.t, -1, a.committed(a.group, a.topic, 0))
	a.run("deleteTopic", "-c", clusterName, "-t", a.topic).has(`delete topic \[%s\] from cluster \[%s\] success\.`, a.topic, clusterName)
	list := a.run("topicList")
	list.lacks(a.topic)
	list.lacks(a.group)
}
