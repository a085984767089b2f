package security

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (s *site) watchingNeedsOnlyTheTopic(t *testing.T) {
	require.NoError(t, s.admin.CreateTopic(t.Context(), "watched", 1))
	s.relayed(t, s.keys.Admin).store("watched", "")
	reader := s.user(t, transport.Rights{Consume: only("watched")})
	assert.Contains(t, tminus(t, s.variables(reader), "consume", "--count", "1", "watched").succeeds(t), "private")
	tminus(t, s.variables(reader), "consume", "--group", "g", "watched").fails(t, 1, `may not act for the group "g"`)
	tminus(t, s.variables(s.user(t, transport.Rights{})), "consume", "watched").fails(t, 1, "may not see the topic")
	tminus(t, s.variables(s.user(t, transport.Rights{Send: only("watched")})), "consume", "watched").fails(t, 1, "may not read the topic")

	committing := &remoting.PullHeader{QueueHeader: remoting.QueueHeader{Topic: "watched"}, Group: transport.WatchGroup, Flags: remoting.PullCommits}
	denied(t, s.relayed(t, reader).ask(remoting.RequestPull, committing))

	// The right ends while a member is at work.
	member := s.user(t, transport.Rights{Consume: only("watched"), Groups: only("watchers")})
	ended := make(chan outcome, 1)
	go func() { ended <- tminus(t, s.variables(member), "consume", "--group", "watchers", "watched") }()
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		if group, err := s.admin.Group(ctx, "watchers"); err != nil || len(group.Members) == 0 {
			return fmt.Errorf("no member yet: %w", err)
		}
		return nil
	}))
	require.NoError(t, s.admin.PutUser(t.Context(), transport.User{Name: member.Credentials.User}))
	(<-ended).fails(t, 1, "access denied")
}

func (s *site) retriesNameOnlyReadableTopics(t *testing.T) {
	user := s.user(t, transport.Rights{Send: only("shop%*"), Consume: only("shop%orders"), Groups: only("shop%*")})
	c := s.relayed(t, user)
	from := func(topic string) record.Properties {
		return record.Properties("").With(record.PropertyRetryTopic, topic)
	}
	storedOrigin := func(position int64) string {
		rec, _, err := record.Decode(c.do(remoting.NewRequest(remoting.RequestViewMessage, &remoting.ViewMessageHeader{Position: position}, nil)).Body)
		require.NoError(t, err)
		return rec.Properties.Get(record.PropertyRetryTopic)
	}

	assert.Equal(t, "shop%orders", storedOrigin(c.store("%RETRY%shop%billing", from("orders"))), `not "orders", which is another's`)
	assert.Empty(t, storedOrigin(c.store("shop%orders", from("vault"))), "a send-back would carry it into the retry")
	denied(t, c.do(send("%RETRY%shop%billing", from("vault"))).Err())
	denied(t, c.do(send("%DLQ%shop%billing", from("bank%orders"))).Err())
	batch := &remoting.SendHeader{Topic: "%DLQ%shop%billing", Batch: true}
	denied(t, c.ask(remoting.RequestSendBatch, batch), "its messages could each name an origin")
}
