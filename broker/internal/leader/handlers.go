package leader

import (
	"errors"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

// Codes that pass only between nodes.
const (
	// RequestHello opens a relay. Its body is a [Hello].
	RequestHello transport.Code = 9100
	// RequestGoodbye says that the client has closed its connection.
	RequestGoodbye transport.Code = 9101
	// ReplyNotLeader says that the request should go to the next leader.
	ReplyNotLeader transport.Code = 9102
)

// Kind says what becomes of a request whose leader is lost before it replies.
type Kind int

const (
	// Repeatable requests go to the next leader: doing one twice is doing it once.
	Repeatable Kind = iota
	// Change requests are answered "outcome unknown".
	Change
	// Pull requests are answered "nothing new".
	Pull
)

type handler struct {
	kind Kind
	// handle returns an error or else sees to the reply, now or later. It must
	// not wait: the connection's next request comes after it.
	handle func(*call) error
}

var handlers = map[transport.Code]handler{
	transport.RequestSend:        {Change, (*call).sendAsUser},
	transport.RequestSendCompact: {Change, (*call).sendAsUser},
	transport.RequestSendBatch:   {Change, (*call).sendAsUser},
	transport.RequestSendBack:    {Repeatable, (*call).sendBack},

	transport.RequestEndTransaction: {Repeatable, (*call).endTransaction},
	transport.RequestCancel:         {Change, (*call).amend},
	transport.RequestMove:           {Change, (*call).amend},
	transport.RequestRecall:         {Repeatable, (*call).recall},
	transport.RequestListPending:    {Repeatable, (*call).listPending},
	transport.RequestCountPending:   {Repeatable, (*call).listPending},

	transport.RequestPull:     {Pull, (*call).pull},
	transport.RequestLitePull: {Pull, (*call).pull},

	transport.RequestQueryOffset:  {Repeatable, (*call).queryOffset},
	transport.RequestCommitOffset: {Change, (*call).commitOffset},
	transport.RequestSearchOffset: {Repeatable, (*call).searchOffset},
	transport.RequestMinOffset:    {Repeatable, (*call).minOffset},
	transport.RequestMaxOffset:    {Repeatable, (*call).maxOffset},
	transport.RequestEarliestTime: {Repeatable, (*call).earliestTime},

	transport.RequestHeartbeat:    {Repeatable, (*call).heartbeat},
	transport.RequestUnregister:   {Repeatable, (*call).unregister},
	RequestGoodbye:                {Repeatable, (*call).goodbye},
	transport.RequestConsumerList: {Repeatable, (*call).consumerList},
	transport.RequestCheckFilter:  {Repeatable, (*call).checkFilter},
	transport.RequestUploadFilter: {Repeatable, func(*call) error { return errClassFilter }},
	transport.RequestLockQueues:   {Repeatable, (*call).lock},
	transport.RequestUnlockQueues: {Change, (*call).unlock},

	transport.RequestViewMessage: {Repeatable, (*call).viewMessage},
	transport.RequestQueryByKey:  {Repeatable, (*call).queryByKey},

	transport.RequestTopics:      {Repeatable, (*call).reportTopics},
	transport.RequestGroups:      {Repeatable, (*call).reportGroups},
	transport.RequestLife:        {Repeatable, (*call).life},
	transport.RequestDeadLetters: {Repeatable, (*call).deadLetters},
	transport.RequestResend:      {Change, (*call).resend},
	transport.RequestForecast:    {Repeatable, (*call).forecast},

	transport.RequestGroupList:           {Repeatable, (*call).groupList},
	transport.RequestGroupConfig:         {Repeatable, (*call).groupConfig},
	transport.RequestUpdateGroup:         {Change, (*call).updateGroup},
	transport.RequestDeleteGroup:         {Change, (*call).deleteGroup},
	transport.RequestConsumerConnections: {Repeatable, (*call).consumerConnections},
	transport.RequestConsumeStats:        {Repeatable, (*call).consumeStats},
	transport.RequestResetOffset:         {Change, (*call).resetOffset},

	transport.RequestTopicConfig:    {Repeatable, (*call).topicConfig},
	transport.RequestTopicStats:     {Repeatable, (*call).topicStats},
	transport.RequestTopicGroups:    {Repeatable, (*call).topicGroups},
	transport.RequestRoute:          {Repeatable, (*call).route},
	transport.RequestTopicList:      {Repeatable, (*call).topicList},
	transport.RequestUpdateTopic:    {Change, (*call).updateTopic},
	transport.RequestDeleteTopic:    {Change, (*call).deleteSharedTopic},
	transport.RequestDeleteRoute:    {Repeatable, (*call).deleteRoute},
	transport.RequestDeleteKeyValue: {Repeatable, (*call).deleteRoute},
	transport.RequestUpdateConfig:   {Change, (*call).updateConfig},
	transport.RequestRemoveNode:     {Repeatable, (*call).removeNode},
	transport.RequestActivity:       {Repeatable, (*call).activity},
	transport.RequestBrokerReport:   {Repeatable, (*call).brokerReport},
	transport.RequestSetBrokerMode:  {Repeatable, (*call).setBrokerMode},

	transport.RequestResume:            {Repeatable, (*call).resume},
	transport.RequestAcceptClocks:      {Change, (*call).acceptClocks},
	transport.RequestUnsubscribe:       {Change, (*call).unsubscribe},
	transport.RequestSetMaxAge:         {Change, (*call).setMaxAge},
	transport.RequestDeleteDeadLetters: {Change, (*call).deleteDeadLetters},

	transport.RequestPutUser:    {Change, (*call).putUser},
	transport.RequestDeleteUser: {Change, (*call).deleteUser},
	transport.RequestUsers:      {Repeatable, (*call).listUsers},
	transport.RequestCopyUsers:  {Repeatable, (*call).listUsers},

	transport.RequestUnlockCluster: {Change, (*call).unlockCluster},
}

// KindOf returns the kind of a request that clients may send to a leader.
func KindOf(code transport.Code) (kind Kind, known bool) {
	h, known := handlers[code]
	return h.kind, known && code != RequestGoodbye
}

// Unsupported is the error for a request that nothing answers.
func Unsupported(code transport.Code) error {
	return transport.Errorf(transport.ReplyNotSupported, "tminus does not support request code %d", code)
}

// ErrOutcomeUnknown answers a [Change] whose leader was lost.
var ErrOutcomeUnknown = transport.Errorf(transport.ReplyOutcomeUnknown,
	"the leader was lost while this request was under way, so it may or may not have taken effect")

// call is one request on its way to a reply.
type call struct {
	*Leader
	client  *Client
	user    *access.User // nil if the broker is open
	request *transport.Frame
	kind    Kind
	reply   func(*transport.Frame)
}

func (c *call) succeed(header transport.Header, body []byte) error {
	c.reply(c.request.Reply(transport.ReplySuccess, header, body))
	return nil
}

// propose replies with the failure of a command, or else lets then reply. That
// runs where results are handed out, so it must be quick.
func (c *call) propose(command fsm.Command, then func(fsm.Result) error) error {
	c.term.Propose(command, func(result fsm.Result, err error) {
		if err = errors.Join(err, result.Err); err == nil {
			err = then(result)
		}
		if err != nil {
			c.fail(err)
		}
	})
	return nil
}

func (c *call) acknowledge(fsm.Result) error { return c.succeed(nil, nil) }

// background finishes the call on a goroutine of its own.
func (c *call) background(finish func() error) error {
	go func() {
		if err := finish(); err != nil {
			c.fail(err)
		}
	}()
	return nil
}

// afterBarrier finishes the call in the background, once the state is known to
// hold all that was acknowledged before the request, by whichever leader.
func (c *call) afterBarrier(finish func() error) error {
	return c.propose(&fsm.Barrier{}, func(fsm.Result) error { return c.background(finish) })
}

var replyCodes = []struct {
	cause error
	code  transport.Code
}{
	{raftnode.ErrNotLeader, ReplyNotLeader},
	{raftnode.ErrOutcomeUnknown, ReplyNotLeader},
	{fsm.ErrClosed, ReplyNotLeader},
	{fsm.ErrInvalid, transport.ReplyInvalidParameter},
	{fsm.ErrNeedsUpgrade, transport.ReplyInvalidParameter},
	{fsm.ErrNoQueue, transport.ReplyInvalidParameter},
	{fsm.ErrNoTopic, transport.ReplyNoTopic},
	{fsm.ErrForbidden, transport.ReplyNoPermission},
	{fsm.ErrReset, transport.ReplyOffsetMoved},
	{fsm.ErrNoGroup, transport.ReplyNoGroup},
	{fsm.ErrNotFound, transport.ReplyNotFound},
}

func (c *call) fail(err error) {
	if c.kind == Change && errors.Is(err, raftnode.ErrOutcomeUnknown) {
		err = ErrOutcomeUnknown
	}
	reply := c.request.ErrorReply(err)
	for _, known := range replyCodes {
		if errors.Is(err, known.cause) {
			reply.Code = known.code
			break
		}
	}
	c.reply(reply)
}
