package leader

import (
	"errors"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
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
	remoting.RequestSend:        {Change, (*call).sendAsUser},
	remoting.RequestSendCompact: {Change, (*call).sendAsUser},
	remoting.RequestSendBatch:   {Change, (*call).sendAsUser},
	remoting.RequestSendBack:    {Repeatable, (*call).sendBack},

	remoting.RequestEndTransaction: {Repeatable, (*call).endTransaction},
	remoting.RequestCancel:         {Change, (*call).amend},
	remoting.RequestMove:           {Change, (*call).amend},
	remoting.RequestRecall:         {Repeatable, (*call).recall},
	remoting.RequestListPending:    {Repeatable, (*call).listPending},
	remoting.RequestCountPending:   {Repeatable, (*call).listPending},

	remoting.RequestPull:     {Pull, (*call).pull},
	remoting.RequestLitePull: {Pull, (*call).pull},

	remoting.RequestQueryOffset:  {Repeatable, (*call).queryOffset},
	remoting.RequestCommitOffset: {Change, (*call).commitOffset},
	remoting.RequestSearchOffset: {Repeatable, (*call).searchOffset},
	remoting.RequestMinOffset:    {Repeatable, (*call).minOffset},
	remoting.RequestMaxOffset:    {Repeatable, (*call).maxOffset},
	remoting.RequestEarliestTime: {Repeatable, (*call).earliestTime},

	remoting.RequestHeartbeat:    {Repeatable, (*call).heartbeat},
	remoting.RequestUnregister:   {Repeatable, (*call).unregister},
	RequestGoodbye:               {Repeatable, (*call).goodbye},
	remoting.RequestConsumerList: {Repeatable, (*call).consumerList},
	remoting.RequestCheckFilter:  {Repeatable, (*call).checkFilter},
	remoting.RequestUploadFilter: {Repeatable, func(*call) error { return errClassFilter }},
	remoting.RequestLockQueues:   {Repeatable, (*call).lock},
	remoting.RequestUnlockQueues: {Change, (*call).unlock},

	remoting.RequestViewMessage: {Repeatable, (*call).viewMessage},
	remoting.RequestQueryByKey:  {Repeatable, (*call).queryByKey},

	remoting.RequestTopics:      {Repeatable, (*call).reportTopics},
	remoting.RequestGroups:      {Repeatable, (*call).reportGroups},
	remoting.RequestLife:        {Repeatable, (*call).life},
	remoting.RequestDeadLetters: {Repeatable, (*call).deadLetters},
	remoting.RequestResend:      {Change, (*call).resend},
	remoting.RequestForecast:    {Repeatable, (*call).forecast},

	remoting.RequestGroupList:           {Repeatable, (*call).groupList},
	remoting.RequestGroupConfig:         {Repeatable, (*call).groupConfig},
	remoting.RequestUpdateGroup:         {Change, (*call).updateGroup},
	remoting.RequestDeleteGroup:         {Change, (*call).deleteGroup},
	remoting.RequestConsumerConnections: {Repeatable, (*call).consumerConnections},
	remoting.RequestConsumeStats:        {Repeatable, (*call).consumeStats},
	remoting.RequestResetOffset:         {Change, (*call).resetOffset},

	remoting.RequestTopicConfig:    {Repeatable, (*call).topicConfig},
	remoting.RequestTopicStats:     {Repeatable, (*call).topicStats},
	remoting.RequestTopicGroups:    {Repeatable, (*call).topicGroups},
	remoting.RequestRoute:          {Repeatable, (*call).route},
	remoting.RequestTopicList:      {Repeatable, (*call).topicList},
	remoting.RequestUpdateTopic:    {Change, (*call).updateTopic},
	remoting.RequestDeleteTopic:    {Change, (*call).deleteSharedTopic},
	remoting.RequestDeleteRoute:    {Repeatable, (*call).deleteRoute},
	remoting.RequestDeleteKeyValue: {Repeatable, (*call).deleteRoute},
	remoting.RequestUpdateConfig:   {Change, (*call).updateConfig},
	remoting.RequestRemoveNode:     {Repeatable, (*call).removeNode},
	remoting.RequestActivity:       {Repeatable, (*call).activity},
	remoting.RequestBrokerReport:   {Repeatable, (*call).brokerReport},
	remoting.RequestSetBrokerMode:  {Repeatable, (*call).setBrokerMode},

	remoting.RequestResume:            {Repeatable, (*call).resume},
	remoting.RequestAcceptClocks:      {Change, (*call).acceptClocks},
	remoting.RequestUnsubscribe:       {Change, (*call).unsubscribe},
	remoting.RequestSetMaxAge:         {Change, (*call).setMaxAge},
	remoting.RequestDeleteDeadLetters: {Change, (*call).deleteDeadLetters},

	remoting.RequestPutUser:    {Change, (*call).putUser},
	remoting.RequestDeleteUser: {Change, (*call).deleteUser},
	remoting.RequestUsers:      {Repeatable, (*call).listUsers},
	remoting.RequestCopyUsers:  {Repeatable, (*call).listUsers},

	remoting.RequestUnlockCluster: {Change, (*call).unlockCluster},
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
	request *remoting.Frame
	kind    Kind
	reply   func(*remoting.Frame)
}

func (c *call) succeed(header remoting.Header, body []byte) error {
	c.reply(c.request.Reply(transport.ReplySuccess, header, body))
	return nil
}

// propose replies with the failure of a command, or else lets then reply. That
// runs where results are handed out, so it must be quick.
func (c *call) propose(cmd command.Command, then func(command.Result) error) error {
	c.term.Propose(cmd, func(result command.Result, err error) {
		if err = errors.Join(err, result.Err); err == nil {
			err = then(result)
		}
		if err != nil {
			c.fail(err)
		}
	})
	return nil
}

func (c *call) acknowledge(command.Result) error { return c.succeed(nil, nil) }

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
	return c.propose(&command.Barrier{}, func(command.Result) error { return c.background(finish) })
}

var replyCodes = []struct {
	cause error
	code  transport.Code
}{
	{raftnode.ErrNotLeader, ReplyNotLeader},
	{raftnode.ErrOutcomeUnknown, ReplyNotLeader},
	{fsm.ErrClosed, ReplyNotLeader},
	{command.ErrInvalid, transport.ReplyInvalidParameter},
	{command.ErrNeedsUpgrade, transport.ReplyInvalidParameter},
	{command.ErrNoQueue, transport.ReplyInvalidParameter},
	{command.ErrNoTopic, transport.ReplyNoTopic},
	{command.ErrForbidden, transport.ReplyNoPermission},
	{command.ErrReset, transport.ReplyOffsetMoved},
	{command.ErrNoGroup, transport.ReplyNoGroup},
	{command.ErrNotFound, transport.ReplyNotFound},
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
