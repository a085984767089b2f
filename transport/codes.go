package transport

// Code says what a request asks for or, in a reply, how it ended.
type Code int32

// Reply codes.
const (
	ReplySuccess           Code = 0
	ReplySystemError       Code = 1
	ReplyBusy              Code = 2
	ReplyNotSupported      Code = 3
	ReplyIllegalMessage    Code = 13
	ReplyUnavailable       Code = 14
	ReplyNoPermission      Code = 16
	ReplyNoTopic           Code = 17
	ReplyNothingNew        Code = 19
	ReplyNothingMatched    Code = 20
	ReplyOffsetMoved       Code = 21
	ReplyNotFound          Code = 22
	ReplyBadFilter         Code = 23
	ReplyNoSubscription    Code = 24
	ReplyStaleSubscription Code = 25
	ReplyNoGroup           Code = 26
	ReplyInvalidParameter  Code = 29
	ReplyNotOnline         Code = 206
	ReplyPollTimedOut      Code = 210
	ReplyIllegalOperation  Code = 604

	// ReplyOutcomeUnknown says that the request may or may not take effect.
	// It is tminus's own code, so that no stock client resends on seeing it.
	ReplyOutcomeUnknown Code = 9001

	// ReplyStaleReceipt says that a receipt names no open lease. It is tminus's own too.
	ReplyStaleReceipt Code = 9002
)
