package ops

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestAnAdminRequestIsRefusedForAFieldThatWouldBeDropped(t *testing.T) {
	t.Parallel()
	vipChannel := fmt.Sprint("127.0.0.1:", rig.Start(t, rig.Options{Nodes: 1}).Nodes[0].Port-2)
	ask := func(code transport.Code, fields, body string) error {
		_, err := rig.Call(t.Context(), vipChannel, requestIn(t, remoting.LanguageJava, code, fields, body))
		return err
	}
	updateTopic := func(field string) error {
		return ask(remoting.RequestUpdateTopic, `"topic":"t","readQueueNums":"1","writeQueueNums":"1","perm":"6",`+field, "")
	}
	updateGroup := func(field string) error { return ask(remoting.RequestUpdateGroup, "", `{"groupName":"g",`+field+`}`) }

	for field, named := range map[string]string{
		`"order":"true"`: "order=true", `"topicFilterType":"MULTI_TAG"`: "topicFilterType", `"topicSysFlag":"1"`: "topicSysFlag=1",
		`"attributes":"+message.type=FIFO,+cleanup.policy=COMPACTION"`: "cleanup.policy", `"attributes":"+message.type=LITE"`: "LITE",
		`"attributes":"+queue.type=BatchCQ"`: "queue.type", `"attributes":"+reserve.time=3"`: "max-age", `"attributes":"+new=1"`: "+new=1",
	} {
		assert.ErrorContains(t, updateTopic(field), named)
	}
	for name, value := range map[string]string{
		"retryQueueNums": "0", "brokerId": "1", "whichBrokerWhenConsumeSlowly": "2", "notifyConsumerIdsChangedEnable": "false",
		"groupSysFlag": "1", "consumeTimeoutMinute": "5", "subscriptionDataSet": `[{"topic":"t"}]`, "attributes": `{"+attributes":"1"}`,
	} {
		assert.ErrorContains(t, updateGroup(fmt.Sprintf("%q:%s", name, value)), name+"=")
	}
	assert.ErrorContains(t, ask(remoting.RequestSetConsumeMode, "", `{"consumerGroup":"g","topic":"t","mode":"POP","popShareQueueNum":2}`), "popShareQueueNum=2")
	assert.Equal(t, transport.ReplyNoTopic, transport.CodeOf(ask(remoting.RequestTopicConfig, `"topic":"t"`, "")))
	assert.Equal(t, transport.ReplyNoGroup, transport.CodeOf(ask(remoting.RequestGroupConfig, `"group":"g"`, "")))

	require.NoError(t, updateTopic(`"order":"false","topicFilterType":"SINGLE_TAG","topicSysFlag":"0","attributes":"+message.type=FIFO,-reserve.time"`))
	require.NoError(t, updateGroup(`"consumeBroadcastEnable":false,"consumeFromMinEnable":false,"retryQueueNums":1,"attributes":{}`))
}
