package config

import (
	"fmt"
	"regexp"
	"strings"
)

// unusedKeys are RocketMQ's keys that have no meaning here, by the reason why.
var unusedKeys = []struct {
	keys   *regexp.Regexp
	reason string
}{
	{oneOf(`flushDelayOffsetInterval flushConsumerOffset(History)?Interval`), "offsets are durable at commit"},
	{oneOf(`flushDiskType flush(Interval|CommitLog|ConsumeQueue)\w+ commit(Interval|CommitLog)\w+ syncFlushTimeout`),
		"every message is synced on a majority of the nodes before it is acknowledged"},
	{oneOf(`brokerId brokerRole enableDLegerCommitLog dLeger\w+ preferredLeaderId enableController\w+ controller\w+
		ha[A-Z]\w+ (total|inSync|minInSync|enableAutoInSync)Replicas allAckInSyncStateSet (enableSlave|support)ActingMaster
		brokerHeartbeatInterval brokerNotActiveTimeoutMillis sendHeartbeatTimeoutMillis`),
		"the nodes in --join replicate by Raft, and elect their own leader"},
	{oneOf(`slaveReadEnable offsetCheckInSlave`), "every node takes pulls, and passes them to the leader"},
	{oneOf(`namesrvAddr fetchName[sS]rvAddr\w+ registerNameServerPeriod registerBrokerTimeoutMills forceRegister`),
		"every node is a name server; point clients at the nodes"},
	{oneOf(`listenPort bindAddress`), "one port is both name server and broker; set it with --listen"},
	{oneOf(`brokerIP[12]`), "the addresses that others are told are set with --advertise and --advertise-peer"},
	{oneOf(`storePath\w+ storeCheckpoint abortFile rocketmqHome brokerConfigPaths?`),
		"tminus cannot use RocketMQ's files; name a new directory with --data"},
	{oneOf(`deleteWhen cleanResourceInterval diskSpaceWarningLevelRatio (destroyMaped|redeleteHanged)File\w+ delete\w+FilesInterval`),
		"retention runs all the time, and sends are refused by diskReserveBytes"},
	{oneOf(`mapp?edFileSizeConsumeQueue\w* maxHashSlotNum maxIndexNum messageIndex\w+ transientStorePool\w+ warmMapedFileEnable
		transferMsgByHeap accessMessageInMemoryMaxRatio osPageCacheBusyTimeOutMills`),
		"the commit log and the index are not RocketMQ's mapped files"},
	{oneOf(`mapedFileSizeCommitLog`), "RocketMQ has since renamed it to mappedFileSizeCommitLog"},
	{oneOf(`\w+Thread(Pool)?Nums? \w+ThreadPoolQueueCapacity server\w+Threads waitTimeMillsIn\w+Queue useReentrantLockWhenPutMessage
		brokerFastFailureEnable useEpollNativeSelector`),
		"there are no thread pools to tune"},
	{oneOf(`timer[A-Z]\w+ enableScheduleAsyncDeliver scheduleAsyncDeliver\w+ recallMessageEnable`),
		"timers and recall are always on, exact to the millisecond, for up to ten years"},
	{oneOf(`enablePropertyFilter enableCalcFilterBitMap filterSupportRetry`), "SQL92 filters are always on"},
	{oneOf(`longPollingEnable shortPollingTimeMills maxTransferBytesOnMessageIn\w+`), "a pull is held as long, and given as many bytes, as its client asks"},
	{oneOf(`maxTransferCountOnMessageInDisk`), "maxTransferCountOnMessageInMemory limits a pull wherever its messages are"},
	{oneOf(`auth(entication|orization)(Provider|MetadataProvider|Strategy|Whitelist) authConfigPath initAuthenticationUser
		innerClientAuthenticationCredentials (user|acl|statefulAuth\w+)Cache\w+`), "users and their rights are set with tminus user"},
	{oneOf(`tls\.test\.mode\.enable tls\.server\.(keyPassword|trustCertPath) tls\.client\.(keyPath|keyPassword|certPath|trustCertPath)`),
		"certificates are given with --certs, --tls-cert and --tls-key"},
	{oneOf(`traceTopicEnable msgTraceTopicName traceOn`), "the trace topic is created when a client first asks for it"},
}

func oneOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(strings.Fields(patterns), "|") + ")$")
}

func reasonUnused(key string) string {
	for _, unused := range unusedKeys {
		if unused.keys.MatchString(key) {
			return unused.reason
		}
	}
	return ""
}

// whyNoSetting explains a key that is no setting of tminus.
func whyNoSetting(key string) string {
	if reason := reasonUnused(key); reason != "" {
		return fmt.Sprintf("%.60s has no meaning here: %s", key, reason)
	}
	if _, protects := findProtection(key); protects {
		return fmt.Sprintf("%.60s asks for protection, which a running cluster cannot change; see tminus user --help", key)
	}
	if meant, isSlip := likelyMeant(key, keys()); isSlip {
		return fmt.Sprintf("%.60q is not a setting of tminus; the nearest is %s", key, meant)
	}
	return fmt.Sprintf("%.60q is not a setting of tminus", key)
}
