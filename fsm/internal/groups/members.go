package groups

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

func memberKey(group, clientID string) store.Key {
	return store.NewKey(store.SpaceMember).Text(group).Text(clientID)
}

// Join applies a [command.Join].
func Join(b *store.Batch, j *command.Join) command.Result {
	if err := checkNewGroup(b, j.Group); err != nil {
		return command.Result{Err: err}
	}
	if j.Member.ClientID == "" {
		return command.Result{Err: fmt.Errorf("%w member: its client id is empty", command.ErrInvalid)}
	}
	Ensure(b, j.Group)
	ensureRetryTopic(b, j.Group)
	replaced := memberOf(&b.Tables, j.Group, j.Member.ClientID)
	addMember(&b.Tables, j.Group, j.Member)
	for _, s := range j.Member.Subscriptions {
		editHistory(b, j.Group, s.Topic, func(h *historyEdit) {
			h.noteStarter(j.Member)
			h.followMembers(replaced)
		})
		last := *j
		last.Member.Subscriptions = []command.Subscription{s}
		subscribe(b, last)
		fixStart(b, j.Group, s.Topic)
	}
	b.Put(memberKey(j.Group, j.Member.ClientID), j.Code)
	b.Wake(store.MetadataSubject)
	return command.Result{}
}

// memberOf returns the zero value if there is none.
func memberOf(s *store.Tables, group, clientID string) command.Member {
	for _, m := range s.Members.Get(group) {
		if m.ClientID == clientID {
			return m
		}
	}
	return command.Member{}
}

func addMember(s *store.Tables, group string, m command.Member) {
	members := append(membersWithout(s, group, m.ClientID), m)
	slices.SortFunc(members, func(a, b command.Member) int { return strings.Compare(a.ClientID, b.ClientID) })
	s.Members.Set(group, members)
}

// membersWithout returns a copy, since readers keep the slices they were given.
func membersWithout(s *store.Tables, group, clientID string) []command.Member {
	return slices.DeleteFunc(slices.Clone(s.Members.Get(group)), func(m command.Member) bool { return m.ClientID == clientID })
}

// Leave applies a [command.Leave].
func Leave(b *store.Batch, l *command.Leave) command.Result {
	leaving := memberOf(&b.Tables, l.Group, l.ClientID)
	if members := membersWithout(&b.Tables, l.Group, l.ClientID); len(members) > 0 {
		b.Members.Set(l.Group, members)
	} else {
		b.Members.Delete(l.Group)
	}
	for _, s := range leaving.Subscriptions {
		editHistory(b, l.Group, s.Topic, func(h *historyEdit) { h.followMembers(command.Member{}) })
	}
	b.Delete(memberKey(l.Group, l.ClientID))
	b.Wake(store.MetadataSubject)
	return command.Result{}
}

// Load reads the members and subscribers of a store that has just been opened.
func Load(s *store.Store) error {
	joins := func(space byte, add func(command.Join)) error {
		return s.LoadSpace(space, func(_ store.Key, value []byte) error {
			var j command.Join
			err := codec.Decode(value, j.Code)
			if err == nil {
				add(j)
			}
			return err
		})
	}
	return errors.Join(
		joins(store.SpaceMember, func(j command.Join) { addMember(&s.Tables, j.Group, j.Member) }),
		joins(store.SpaceSubscription, func(j command.Join) { addSubscriber(&s.Tables, j) }),
	)
}
