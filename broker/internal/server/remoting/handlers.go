package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func handlerOf(code transport.Code) handler {
	if handle := leaderHandlers[code]; handle != nil {
		return handle
	}
	return localHandlers[code]
}

// localHandlers need no leader.
var localHandlers = map[transport.Code]handler{
	wire.RequestRoute:       withHeader(route),
	wire.RequestClusterInfo: func(r *request) { callLocally(r, core.ClusterInfo, core.None{}, asClusterInfo) },
	wire.RequestStatus:      func(r *request) { callLocally(r, core.Status, core.None{}, asJSON) },
	wire.RequestSettings:    func(r *request) { callLocally(r, core.Settings, core.None{}, asJSON) },
	wire.RequestGetConfig:   func(r *request) { callLocally(r, core.Settings, core.None{}, asConfigLines) },
	wire.RequestRuntimeInfo: func(r *request) { callLocally(r, core.NodeStats, core.None{}, asRuntimeInfo) },
	wire.RequestDrain:       withHeader(drain),

	wire.RequestSystemTopics:       systemTopics,
	wire.RequestBrokerSystemTopics: systemTopics,

	// RocketMQ's tools ask this of the name server after they have deleted a topic. No key and value are stored here.
	wire.RequestDeleteKeyValue: func(r *request) { r.succeed(nil, nil) },
}

var leaderHandlers = map[transport.Code]handler{
	wire.RequestSend:           withHeader(send),
	wire.RequestSendCompact:    withHeader(send),
	wire.RequestSendBatch:      withHeader(send),
	wire.RequestEndTransaction: withHeader(endTransaction),
	wire.RequestCancel:         withHeader(amend),
	wire.RequestMove:           withHeader(amend),
	wire.RequestRecall:         withHeader(recall),

	wire.RequestPauseReleases:   withHeader(pauseReleases),
	wire.RequestLimitReleases:   withHeader(limitReleases),
	wire.RequestStartBulkChange: withHeader(startBulkChange),
	wire.RequestBulkChange:      withHeader(reportBulkChange),

	wire.RequestPull:         withHeader(pull),
	wire.RequestLitePull:     withHeader(pull),
	wire.RequestSendBack:     withHeader(sendBack),
	wire.RequestQueryOffset:  withHeader(queryOffset),
	wire.RequestCommitOffset: withHeader(commitOffset),
	wire.RequestSearchOffset: withHeader(searchOffset),
	wire.RequestMinOffset:    withHeader(minOffset),
	wire.RequestMaxOffset:    withHeader(maxOffset),
	wire.RequestEarliestTime: withHeader(earliestTime),

	wire.RequestPop:                withHeader(pop),
	wire.RequestAck:                withReceipt(ack),
	wire.RequestBatchAck:           withBody(batchAck),
	wire.RequestChangeInvisibility: withReceipt(changeInvisibility),
	wire.RequestAssignment:         withBody(assignment),
	wire.RequestSetConsumeMode:     withBody(setConsumeMode),

	wire.RequestHeartbeat:    heartbeat,
	wire.RequestUnregister:   withHeader(unregister),
	wire.RequestConsumerList: withHeader(consumerList),
	wire.RequestCheckFilter:  withBody(checkFilter),
	wire.RequestUploadFilter: uploadFilter,
	wire.RequestLockQueues:   withBody(lockQueues),
	wire.RequestUnlockQueues: withBody(unlockQueues),

	wire.RequestAddSchedule:    inJSON(core.AddSchedule),
	wire.RequestSetSchedule:    inJSON(core.SetSchedule),
	wire.RequestPauseSchedule:  inJSON(core.PauseSchedule),
	wire.RequestDeleteSchedule: inJSON(core.DeleteSchedule),
	wire.RequestRunSchedule:    inJSON(core.RunSchedule),
	wire.RequestListSchedules:  inJSON(core.ListSchedules),
	wire.RequestLookUpSchedule: withBody(lookUpSchedule),

	wire.RequestImport:      inJSON(core.Import),
	wire.RequestImportMarks: withHeader(importMarks),

	wire.RequestViewMessage:  withHeader(viewMessage),
	wire.RequestQueryByKey:   withHeader(queryByKey),
	wire.RequestListPending:  withHeader(listPending),
	wire.RequestCountPending: withHeader(countPending),
	wire.RequestTopics:       withHeader(reportTopics),
	wire.RequestGroups:       withHeader(reportGroups),
	wire.RequestLife:         withHeader(life),
	wire.RequestForecast:     withHeader(forecast),
	wire.RequestActivity:     withoutArgument(core.Activity, asJSON),

	wire.RequestGroupList:           withoutArgument(core.ListGroups, asGroupList),
	wire.RequestGroupConfig:         withHeader(groupConfig),
	wire.RequestUpdateGroup:         updateGroup,
	wire.RequestDeleteGroup:         withHeader(deleteGroup),
	wire.RequestUnsubscribe:         withHeader(unsubscribe),
	wire.RequestConsumerConnections: withHeader(consumerConnections),
	wire.RequestConsumeStats:        withHeader(consumeStats),
	wire.RequestResetOffset:         withHeader(resetOffset),
	wire.RequestDeadLetters:         withHeader(deadLetters),
	wire.RequestResend:              withHeader(resend),
	wire.RequestDeleteDeadLetters:   withHeader(deleteDeadLetters),

	wire.RequestChangePolicy:  withBody(changePolicy),
	wire.RequestSetWebhook:    withHeader(setWebhook),
	wire.RequestRemoveWebhook: withHeader(removeWebhook),

	wire.RequestTopicList:   withoutArgument(core.ListTopics, asTopicList),
	wire.RequestTopicConfig: withHeader(topicConfig),
	wire.RequestTopicStats:  withHeader(topicStats),
	wire.RequestTopicGroups: withHeader(topicGroups),
	wire.RequestUpdateTopic: withHeader(updateTopic),
	wire.RequestDeleteTopic: withHeader(deleteTopic),
	wire.RequestDeleteRoute: withHeader(deleteRoute),
	wire.RequestSetMaxAge:   withHeader(setMaxAge),

	wire.RequestReply:        withHeader(reply),
	wire.RequestReplyCompact: withHeader(reply),

	wire.RequestTopicConfigs:        withoutArgument(core.ListTopicConfigs, asTopicConfigs),
	wire.RequestProducerConnections: withHeader(producerConnections),
	wire.RequestProducers:           func(r *request) { call(r, core.ListProducers, "", asProducers) },
	wire.RequestRunningInfo:         withHeader(consumerStatus),
	wire.RequestConsumeNow:          withHeader(consumeNow),
	wire.RequestStats:               withHeader(stats),
	wire.RequestAllConsumeStats:     withoutArgument(core.AllProgress, asAllConsumeStats),
	wire.RequestListAccounts:        withHeader(listAccounts),
	wire.RequestListACLs:            withHeader(listACLs),

	wire.RequestUpdateConfig:  func(r *request) { call(r, core.Configure, r.frame.Body, noReply) },
	wire.RequestRemoveNode:    withHeader(removeNode),
	wire.RequestBrokerReport:  withoutArgument(core.ReportBroker, asJSON),
	wire.RequestSetBrokerMode: withHeader(setBrokerMode),
	wire.RequestResume:        withoutArgument(core.Resume, noReply),
	wire.RequestAcceptClocks:  withoutArgument(core.AcceptClocks, noReply),

	wire.RequestPutUser:       func(r *request) { call(r, core.PutUser, r.frame.Body, noReply) },
	wire.RequestDeleteUser:    withHeader(deleteUser),
	wire.RequestUsers:         withoutArgument(core.ListUsers, asUserList),
	wire.RequestAdoptUsers:    withHeader(adoptUsers),
	wire.RequestUnlockCluster: withoutArgument(core.UnlockCluster, noReply),
}
