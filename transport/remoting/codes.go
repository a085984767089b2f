package remoting

import (
	"github.com/tminusmq/tminus/transport"
)

// Request codes. Those from 9000 are tminus's own.
const (
	RequestSend                transport.Code = 10
	RequestPull                transport.Code = 11
	RequestQueryByKey          transport.Code = 12
	RequestQueryOffset         transport.Code = 14
	RequestCommitOffset        transport.Code = 15
	RequestUpdateTopic         transport.Code = 17
	RequestUpdateConfig        transport.Code = 25
	RequestGetConfig           transport.Code = 26
	RequestRuntimeInfo         transport.Code = 28
	RequestSearchOffset        transport.Code = 29
	RequestMaxOffset           transport.Code = 30
	RequestMinOffset           transport.Code = 31
	RequestEarliestTime        transport.Code = 32
	RequestViewMessage         transport.Code = 33
	RequestHeartbeat           transport.Code = 34
	RequestUnregister          transport.Code = 35
	RequestSendBack            transport.Code = 36
	RequestEndTransaction      transport.Code = 37
	RequestConsumerList        transport.Code = 38
	RequestCheckTransaction    transport.Code = 39 // from server to client
	RequestMembersChanged      transport.Code = 40 // from server to client
	RequestLockQueues          transport.Code = 41
	RequestUnlockQueues        transport.Code = 42
	RequestCheckFilter         transport.Code = 46
	RequestDeleteKeyValue      transport.Code = 102
	RequestRoute               transport.Code = 105
	RequestClusterInfo         transport.Code = 106
	RequestUpdateGroup         transport.Code = 200
	RequestGroupList           transport.Code = 201
	RequestTopicStats          transport.Code = 202
	RequestConsumerConnections transport.Code = 203
	RequestTopicList           transport.Code = 206
	RequestDeleteGroup         transport.Code = 207
	RequestConsumeStats        transport.Code = 208
	RequestDeleteTopic         transport.Code = 215
	RequestDeleteRoute         transport.Code = 216
	RequestResetOffset         transport.Code = 222
	RequestTopicGroups         transport.Code = 300
	RequestUploadFilter        transport.Code = 302
	RequestSendCompact         transport.Code = 310
	RequestSendBatch           transport.Code = 320
	RequestTopicConfig         transport.Code = 351
	RequestGroupConfig         transport.Code = 352
	RequestLitePull            transport.Code = 361
	RequestRecall              transport.Code = 370
	RequestStatus              transport.Code = 9000
	RequestDrain               transport.Code = 9010
	RequestRemoveNode          transport.Code = 9011
	RequestListPending         transport.Code = 9020
	RequestCountPending        transport.Code = 9021
	RequestCancel              transport.Code = 9022
	RequestMove                transport.Code = 9023
	RequestSettings            transport.Code = 9030
)

// The requests of POP, by which a Java consumer leases messages.
const (
	RequestAssignment         transport.Code = 400
	RequestSetConsumeMode     transport.Code = 401
	RequestPop                transport.Code = 200050
	RequestAck                transport.Code = 200051
	RequestChangeInvisibility transport.Code = 200053
	RequestBatchAck           transport.Code = 200151
)

// widened returns the code that the binary form, which has 16 bits for it, has cut short.
func widened(code transport.Code) transport.Code {
	switch wide := code + RequestPop&^0xFFFF; wide {
	case RequestPop, RequestAck, RequestChangeInvisibility, RequestBatchAck:
		return wide
	}
	return code
}

// RequestActivity asks the leader what it has been doing. It has no header, and
// is answered with an [transport.Activity].
const RequestActivity transport.Code = 9060

// The requests about a cluster's Raft groups, each of which has a broker name.
const (
	RequestBrokerReport  transport.Code = 9090 // no header; answered with a [transport.BrokerReport]
	RequestSetBrokerMode transport.Code = 9091 // [BrokerModeHeader]
)

// The requests behind an operator's questions. Each is answered with JSON, or
// with a header alone, and reflects all that was acknowledged before it.
const (
	RequestTopics      transport.Code = 9040 // [OverviewHeader], answered with one [transport.TopicReport] or a list
	RequestGroups      transport.Code = 9041 // [OverviewHeader], answered with one [transport.GroupReport] or a list
	RequestLife        transport.Code = 9042 // [LifeHeader], answered with a list of [transport.Life]
	RequestDeadLetters transport.Code = 9043 // [DeadLettersHeader], answered with a [transport.DeadLetterPage]
	RequestResend      transport.Code = 9044 // [ResendHeader], answered with a [ResendReply]
	RequestForecast    transport.Code = 9045 // [ForecastHeader], answered with a [transport.Forecast]
)

// The requests by which an operator lets messages go.
const (
	RequestResume            transport.Code = 9012 // no header; ends the hold on releases after a restore
	RequestAcceptClocks      transport.Code = 9013 // no header; has the cluster follow a step of its clocks
	RequestSetMaxAge         transport.Code = 9046 // [MaxAgeHeader]
	RequestDeleteDeadLetters transport.Code = 9047 // [DeleteDeadLettersHeader], answered with a [DeleteDeadLettersReply]
	RequestUnsubscribe       transport.Code = 9048 // [UnsubscribeHeader]
)

// The requests that pace a topic's releases.
const (
	RequestPauseReleases transport.Code = 9120 // [PauseHeader]
	RequestLimitReleases transport.Code = 9121 // [ReleaseRateHeader]
)

// The requests that cancel or move in bulk. Each is answered with a [transport.BulkChange],
// when that is done or after a second.
const (
	RequestStartBulkChange transport.Code = 9122 // [StartBulkChangeHeader]
	RequestBulkChange      transport.Code = 9123 // [BulkChangeHeader]
)

// The requests that say how a group is given its messages.
const (
	RequestChangePolicy  transport.Code = 9130 // the body is a [PolicyRequest]
	RequestSetWebhook    transport.Code = 9131 // [GroupConfigHeader]; the body is from [transport.SealWebhook]
	RequestRemoveWebhook transport.Code = 9132 // [GroupConfigHeader]
)

// The requests about one Raft group's recurring schedules. They have no header, and
// their bodies and replies are the JSON of these types of package transport.
const (
	RequestAddSchedule    transport.Code = 9110 // Schedule, answered with a ScheduleReport
	RequestSetSchedule    transport.Code = 9111 // ScheduleChange, likewise
	RequestPauseSchedule  transport.Code = 9112 // SchedulePause
	RequestDeleteSchedule transport.Code = 9113 // ScheduleRef
	RequestRunSchedule    transport.Code = 9114 // ScheduleRun, answered with a ScheduleReceipt
	RequestLookUpSchedule transport.Code = 9115 // ScheduleRef with no topic, answered with a ScheduleLookup
	RequestListSchedules  transport.Code = 9116 // ScheduleQuery, answered with a list of ScheduleReport
)

// The requests that copy from another broker.
const (
	RequestImport      transport.Code = 9140 // the body is a [transport.ImportBatch], answered with a [transport.ImportResult]
	RequestImportMarks transport.Code = 9141 // [TopicHeader], answered with a list of [transport.ImportMark]
)

// RequestResetNotice goes from server to client, and moves a running consumer.
const RequestResetNotice transport.Code = 220

// RequestRunningInfo goes from server to client, and asks for the state of one
// of its consumers.
const RequestRunningInfo transport.Code = 307

// The requests of request-reply. The first two have a [SendHeader], like [RequestSend] and [RequestSendCompact].
const (
	RequestReply        transport.Code = 324
	RequestReplyCompact transport.Code = 325
	RequestPushReply    transport.Code = 326 // from server to client; [PushReplyHeader]
)

// The requests that only RocketMQ's tools make. They also ask the server for a client's [RequestRunningInfo].
const (
	RequestTopicConfigs        transport.Code = 21   // answered with [TopicConfigs]
	RequestProducerConnections transport.Code = 204  // [ProducerGroupHeader], answered with [ProducerConnections]
	RequestSystemTopics        transport.Code = 304  // answered with a [TopicList]
	RequestBrokerSystemTopics  transport.Code = 305  // likewise
	RequestConsumeNow          transport.Code = 309  // [ConsumeNowHeader]; the server passes it on, with the record for its body
	RequestStats               transport.Code = 315  // [StatsHeader], answered with [Stats]
	RequestAllConsumeStats     transport.Code = 317  // answered with [AllConsumeStats]
	RequestProducers           transport.Code = 328  // answered with [Producers]
	RequestListAccounts        transport.Code = 3005 // [AccountFilterHeader], answered with a list of [Account]
	RequestListACLs            transport.Code = 3010 // [ACLFilterHeader], answered with a list of [ACL]
)

// The requests that manage the users of one broker name.
const (
	RequestPutUser    transport.Code = 9070 // the body is one user, from [transport.SealUsers]
	RequestDeleteUser transport.Code = 9071 // [UserHeader]
	RequestUsers      transport.Code = 9072 // answered with a [UserList]
	RequestAdoptUsers transport.Code = 9160 // [AdoptUsersHeader]

	RequestUnlockCluster transport.Code = 9074 // removes all users, and lets anyone in
)
