package security

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func only(patterns ...string) []string { return patterns }

func second[T any](_ T, err error) error { return err }

func positionOf(t *testing.T, offsetID string) int64 {
	_, position, err := record.ParseMessageID(offsetID)
	require.NoError(t, err)
	return position
}

func (s *site) rightsGoByPattern(t *testing.T) {
	ctx, body := t.Context(), []byte("x")
	sender := s.client(t, s.user(t, transport.Rights{Send: only("shop-*")}))
	reader := s.client(t, s.user(t, transport.Rights{Consume: only("*-orders"), Groups: only("billing*")}))
	owner := s.client(t, s.user(t, transport.Rights{AdminTopics: only("shop-*"), AdminGroups: only("billing")}))
	monitor := s.client(t, s.user(t, transport.Rights{Monitor: true}))

	require.NoError(t, owner.CreateTopic(ctx, "shop-orders", 1))
	sent, err := sender.Send(ctx, "shop-orders", body, client.Level(1))
	require.NoError(t, err)
	require.NoError(t, second(sender.Send(ctx, "shop-orders", body, client.After(time.Hour), client.Keys("k"))))
	require.NoError(t, second(sender.Cancel(ctx, "shop-orders", client.ByKey("k"))))

	// The message fails twice, so it passes through the group's retry topic to its dead letters.
	consuming, stop := context.WithTimeout(ctx, rig.WaitLimit)
	defer stop()
	var tries atomic.Int32
	consumed := make(chan error, 1)
	go func() {
		consumed <- reader.Consume(consuming, "shop-orders", "billing", func(context.Context, *client.Message) error {
			tries.Add(1)
			return errors.New("on purpose")
		}, client.MaxRetries(1))
	}()
	require.NoError(t, rig.Until(ctx, func(ctx context.Context) error {
		if page, err := reader.DeadLetters(ctx, "billing", "", 10); err != nil || len(page.Letters) == 0 {
			return fmt.Errorf("no dead letter yet: %w", err)
		}
		return nil
	}))
	stop()
	require.NoError(t, <-consumed)
	assert.GreaterOrEqual(t, tries.Load(), int32(2))

	assert.NoError(t, second(reader.Lookup(ctx, "shop-orders", sent.ID)))
	assert.NoError(t, second(sender.Life(ctx, "shop-orders", sent.ID)))
	assert.NoError(t, second(monitor.Life(ctx, "", sent.ID)))
	assert.NoError(t, second(monitor.Groups(ctx)))
	assert.NoError(t, second(owner.Resend(ctx, "billing", sent.ID)))
	assert.NoError(t, owner.ResetGroup(ctx, "billing", "shop-orders", time.Now()))

	require.NoError(t, second(sender.Send(ctx, "shop-orders", body, client.After(time.Hour))))
	outsider := s.client(t, s.user(t, transport.Rights{Send: []string{"elsewhere"}}))
	status, err := outsider.Status(ctx)
	require.NoError(t, err)
	assert.True(t, status.Limited)
	assert.Zero(t, status.Timers)
	assert.Empty(t, status.Unread)
	topics, err := outsider.Topics(ctx)
	require.NoError(t, err)
	assert.Empty(t, topics)
	status, err = sender.Status(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 1, status.Timers.Pending)

	accept := func(context.Context, *client.Message) error { return nil }
	brief, cancel := context.WithTimeout(ctx, rig.WaitLimit)
	defer cancel()
	for what, err := range map[string]error{
		"another topic":         second(sender.Send(ctx, "bank", body)),
		"a reader sends":        second(reader.Send(ctx, "shop-orders", body)),
		"a reader cancels":      second(reader.Cancel(ctx, "shop-orders", client.ByKey("k"))),
		"a sender reads":        second(sender.Lookup(ctx, "shop-orders", sent.ID)),
		"a monitor reads":       second(monitor.Lookup(ctx, "shop-orders", sent.ID)),
		"a sender consumes":     sender.Consume(brief, "shop-orders", "billing", accept),
		"another group":         reader.Consume(brief, "shop-orders", "audit", accept),
		"a sender deletes":      sender.DeleteTopic(ctx, "shop-orders"),
		"a reader resets":       reader.ResetGroup(ctx, "billing", "shop-orders", time.Now()),
		"a reader resends":      second(reader.Resend(ctx, "billing", sent.ID)),
		"a search elsewhere":    second(reader.Life(ctx, "bank", sent.ID)),
		"the activity of all":   second(owner.Activity(ctx)),
		"an owner sets":         owner.SetConfig(ctx, client.Setting{Name: "fileReservedTime", Value: "1"}),
		"an owner makes a user": owner.PutUser(ctx, transport.User{Name: "mine", Secret: "long enough"}),
		"a wrong secret":        second(s.client(t, s.as("admin", "not the secret")).Send(ctx, "shop-orders", body)),
		"no credentials":        second(s.client(t, s.as("", "")).Status(ctx)),
	} {
		assert.ErrorIs(t, err, client.ErrDenied, what)
		assert.ErrorIs(t, err, client.ErrRefused, what)
		assert.NotErrorIs(t, err, client.ErrUnavailable, what)
	}
}

func send(topic string, properties record.Properties) *remoting.Frame {
	header := &remoting.SendHeader{ProducerGroup: "p", Topic: topic, Template: transport.TemplateTopic, TemplateQueues: 1, Properties: properties}
	return remoting.NewRequest(remoting.RequestSend, header, []byte("private"))
}

// store sends, and returns the message's position.
func (c caller) store(topic string, properties record.Properties) int64 {
	c.t.Helper()
	reply, header := c.do(send(topic, properties)), new(remoting.SendReply)
	require.NoError(c.t, reply.Err())
	require.NoError(c.t, reply.Decode(header))
	return positionOf(c.t, header.MessageIDs)
}

func pull(topic string, hold time.Duration) *remoting.Frame {
	return rig.PullRequest(remoting.QueueHeader{Topic: topic}, 0, hold) // as the group "rig"
}

func (s *site) noWayRound(t *testing.T) {
	var none record.Properties
	admin := s.relayed(t, s.keys.Admin)
	user := s.user(t, transport.Rights{Send: only("mine*"), Consume: only("mine*"), Groups: only("rig")})
	c := s.relayed(t, user)

	own, parked := c.store("mine", none), c.store("mine", none.With("TIMER_DELAY_SEC", "3600"))
	assert.NoError(t, c.ask(remoting.RequestViewMessage, &remoting.ViewMessageHeader{Position: own}))
	assert.NoError(t, c.ask(remoting.RequestViewMessage, &remoting.ViewMessageHeader{Position: parked}))
	assert.NoError(t, c.ask(remoting.RequestSendBack, &remoting.SendBackHeader{Group: "rig", Position: own}))
	denied(t, c.ask(remoting.RequestSendBack, &remoting.SendBackHeader{Group: "vault", Position: own}))

	for what, position := range map[string]int64{
		"in its queue":        admin.store("vault", none),
		"that names my topic": admin.store("vault", none.With(record.PropertyRealTopic, "mine").With(record.PropertyRetryTopic, "mine")),
		"parked":              admin.store("vault", none.With("TIMER_DELAY_SEC", "3600")),
		"half":                admin.store("vault", none.With(record.PropertyTransaction, "true")),
		"another's retry":     admin.store("%RETRY%vault", none.With(record.PropertyRetryTopic, "mine")),
		"another's dead":      admin.store("%DLQ%vault", none),
	} {
		require.NoError(t, admin.ask(remoting.RequestViewMessage, &remoting.ViewMessageHeader{Position: position}), what)
		for code, header := range map[transport.Code]remoting.Header{
			remoting.RequestViewMessage:    &remoting.ViewMessageHeader{Topic: "mine", Position: position},
			remoting.RequestSendBack:       &remoting.SendBackHeader{Group: "rig", Position: position, OriginTopic: "mine"},
			remoting.RequestEndTransaction: &remoting.EndTransactionHeader{ProducerGroup: "p", Position: position, Decision: record.FlagRolledBack},
		} {
			assert.ErrorContains(t, c.ask(code, header), "no message that the user", "request %d for a message %s", code, what)
		}
	}

	assert.NoError(t, c.do(send("%RETRY%rig", none.With(record.PropertyRetryTopic, "mine"))).Err())
	denied(t, c.do(send("%RETRY%rig", none.With(record.PropertyRetryTopic, "vault"))).Err(), "a retry that passes for another topic's")

	// A pattern of topics reaches neither a group's topics nor the broker's own.
	wide := s.relayed(t, s.user(t, transport.Rights{Send: only("*"), Consume: only("*"), AdminTopics: only("*"), Groups: only("rig")}))
	assert.NoError(t, wide.do(pull("vault", 0)).Err())
	for _, topic := range []string{"%RETRY%vault", "%DLQ%vault", transport.ScheduleTopic, transport.TimerTopic, "TRANS_CHECK_MAX_TIME_TOPIC"} {
		denied(t, wide.do(pull(topic, 0)).Err(), topic)
		denied(t, wide.do(send(topic, none)).Err(), topic)
		denied(t, wide.ask(remoting.RequestQueryByKey, &remoting.QueryByKeyHeader{Topic: topic, Key: "k"}), topic)
		denied(t, wide.ask(remoting.RequestDeleteTopic, &remoting.TopicHeader{Topic: topic}), topic)
	}

	// An offset id leads to its message's life whatever the topic, so that must be checked too.
	receipt, err := s.admin.Send(t.Context(), "vault", []byte("private"))
	require.NoError(t, err)
	lives, err := s.client(t, user).Life(t.Context(), "mine", receipt.OffsetID)
	assert.NoError(t, err)
	assert.Empty(t, lives)

	// So it must for a pending message, which an offset id can cancel, move and list.
	pending, err := s.admin.Send(t.Context(), "vault", []byte("private"), client.After(time.Hour))
	require.NoError(t, err)
	which := remoting.Selector{Topic: "mine", ID: pending.OffsetID}
	assert.NotContains(t, string(c.do(remoting.NewRequest(remoting.RequestListPending, &remoting.PendingHeader{Selector: which}, nil)).Body), pending.OffsetID)
	for _, code := range []transport.Code{remoting.RequestMove, remoting.RequestCancel} {
		var verdict remoting.AmendReply
		require.NoError(t, c.do(remoting.NewRequest(code, &remoting.AmendHeader{Selector: which}, nil)).Decode(&verdict))
		assert.Equal(t, transport.StateNotFound, verdict.State)
	}
	assert.NoError(t, second(s.admin.LookupPending(t.Context(), "vault", pending.OffsetID)))

	// Nor does the id of another group's dead letter bring it to one's own.
	letter, err := s.admin.Send(t.Context(), "%DLQ%vault", []byte("private"))
	require.NoError(t, err)
	owner := s.client(t, s.user(t, transport.Rights{AdminGroups: only("rig")}))
	assert.ErrorIs(t, second(owner.Resend(t.Context(), "rig", letter.OffsetID)), client.ErrNotFound)

	// A connection's requests take effect in order, so the second shows that the first is over.
	require.NoError(t, c.Notify(send("unsent", none)))
	c.store("mine", none)
	assert.ErrorIs(t, second(s.admin.Topic(t.Context(), "unsent")), client.ErrNotFound, "a one-way send is checked too")
}

func heartbeat(beat remoting.Heartbeat) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(beat))
}

func (s *site) checksGoToSenders(t *testing.T) {
	_, follower := s.roles(t)
	listen := func(rights transport.Rights) (caller, *atomic.Int32) {
		asked := new(atomic.Int32)
		c := dial(t, follower, s.user(t, rights), func(f *remoting.Frame) {
			if f.Code == remoting.RequestCheckTransaction {
				asked.Add(1)
			}
		})
		require.NoError(t, c.do(heartbeat(remoting.Heartbeat{ClientID: "c", Producers: []remoting.Producer{{Group: "payers"}}})).Err())
		return c, asked
	}
	_, outsiderAsked := listen(transport.Rights{Send: only("elsewhere")})
	sender, senderAsked := listen(transport.Rights{Send: only("payments")})
	for range 8 { // each check goes to one of the group's producers, at random
		sender.store("payments", record.Properties("").With(record.PropertyTransaction, "true").With(record.PropertyProducerGroup, "payers"))
	}
	require.Eventually(t, func() bool { return senderAsked.Load() >= 40 }, rig.WaitLimit, 10*time.Millisecond)
	assert.Zero(t, outsiderAsked.Load())
}

func (s *site) rightsEndAtOnce(t *testing.T) {
	require.NoError(t, s.admin.CreateTopic(t.Context(), "news", 1))
	user := s.user(t, transport.Rights{Consume: only("news"), Groups: only("rig")})
	c, name := s.relayed(t, user), user.Credentials.User
	held := make(chan *remoting.Frame, 1)
	c.Go(pull("news", 20*time.Second), rig.WaitLimit, func(reply *remoting.Frame, _ error) { held <- reply })
	require.NoError(t, c.ask(remoting.RequestMaxOffset, &remoting.QueueHeader{Topic: "news"}), "the pull has reached the leader")

	require.NoError(t, s.admin.PutUser(t.Context(), transport.User{Name: name, Rights: transport.Rights{Groups: only("rig")}}))
	require.NoError(t, second(s.admin.Send(t.Context(), "news", []byte("private"))))
	reply := <-held
	require.NotNil(t, reply)
	assert.Empty(t, reply.Body)
	assert.ErrorContains(t, c.do(pull("news", 0)).Err(), "may not read", "its secret stays")

	require.NoError(t, s.admin.DeleteUser(t.Context(), name))
	assert.ErrorContains(t, c.do(pull("news", 0)).Err(), "the user or the secret is wrong")
}

// A node tells the leader which groups a connection is in, from its last heartbeat.
// One that was denied would otherwise take a member's place, and end it by leaving.
func (s *site) deniedHeartbeatsClaimNothing(t *testing.T) {
	beat := heartbeat(remoting.Heartbeat{ClientID: "member", Consumers: []remoting.Consumer{{Group: "club", Model: transport.ModelClustering}}})
	require.NoError(t, s.relayed(t, s.user(t, transport.Rights{Groups: only("club")})).do(beat).Err())
	before, err := s.admin.Group(t.Context(), "club")
	require.NoError(t, err)
	require.Len(t, before.Members, 1)

	denied(t, s.relayed(t, s.user(t, transport.Rights{})).do(beat).Err())
	denied(t, s.relayed(t, s.as("", "")).do(beat).Err())
	status, err := s.admin.Status(t.Context())
	require.NoError(t, err)
	for _, warning := range status.Warnings {
		assert.NotContains(t, warning, "club", "two connections share an id")
	}
	for _, n := range s.Nodes {
		assert.NotContains(t, n.Log(), "two clients claim one id")
	}
}
