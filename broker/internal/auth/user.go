package auth

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// User is a caller who is known. Each May method returns nil or a denial.
type User transport.User

// secret lets a caller who is not known be put to the same work as one who is.
func (u *User) secret() transport.Secret {
	if u == nil {
		return ""
	}
	return u.Secret
}

// SameLogin reports whether two users, either of which may be nil, have one name and secret.
func (u *User) SameLogin(other *User) bool {
	return u != nil && other != nil && u.Name == other.Name && u.Secret == other.Secret
}

// matches relies on patterns having no special character but the star.
func matches(name string, lists ...[]string) bool {
	return slices.ContainsFunc(lists, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}

// ownerOf returns the group whose retries or dead letters a topic holds.
func ownerOf(topic string) (group string, owned bool) {
	if group, owned = strings.CutPrefix(topic, transport.RetryPrefix); owned {
		return group, true
	}
	return strings.CutPrefix(topic, transport.DeadLetterPrefix)
}

// reaches reports whether the user may administer a topic, or has a lesser right
// to it by the given patterns. The broker's own topics hold messages of all the
// others, so no pattern reaches them.
func (u *User) reaches(topic string, topics, groups []string) bool {
	if u.Admin {
		return true
	}
	if group, owned := ownerOf(topic); owned {
		return matches(group, groups, u.AdminGroups)
	}
	return matches(topic, topics, u.AdminTopics) && !errors.Is(command.NewTopic(topic, 1).Check(), command.ErrForbidden)
}

func (u *User) require(allowed bool, action, name string) error {
	if allowed {
		return nil
	}
	return transport.Denyf(`the user %q may not %s %.130q; an admin can allow it with "tminus user set"`, u.Name, action, name)
}

// MaySendBatch keeps batches out of a group's retries and dead letters. Each of their
// messages could name an origin of its own, and no consumer sends one.
func (u *User) MaySendBatch(topic string) error {
	if _, owned := ownerOf(topic); owned {
		return u.require(u.Admin, "send a batch to the topic", topic)
	}
	return u.MaySend(topic)
}

// MaySend covers cancelling and moving too, since a send can replace messages.
func (u *User) MaySend(topic string) error {
	return u.require(u.reaches(topic, u.Send, u.Groups), "send to the topic", topic)
}

// MayRead is for the bodies of messages.
func (u *User) MayRead(topic string) error {
	return u.require(u.reaches(topic, u.Consume, u.Groups), "read the topic", topic)
}

// MayManageTopic is for creating, changing and deleting.
func (u *User) MayManageTopic(topic string) error {
	return u.require(u.reaches(topic, nil, nil), "administer the topic", topic)
}

// MaySeeTopic is for all about a topic but the bodies. No name means every topic.
func (u *User) MaySeeTopic(topic string) error {
	if topic == "" {
		return u.MayMonitor()
	}
	return u.require(u.Monitor || u.reaches(topic, u.Send, u.Groups) || u.reaches(topic, u.Consume, nil), "see the topic", topic)
}

// MayJoin is for all that a member of a consumer group does.
func (u *User) MayJoin(group string) error {
	return u.require(u.Admin || matches(group, u.Groups, u.AdminGroups), "act for the group", group)
}

// MayManageGroup is for its settings, offsets and dead letters.
func (u *User) MayManageGroup(group string) error {
	return u.require(u.Admin || matches(group, u.AdminGroups), "administer the group", group)
}

// MaySeeGroup takes no name for every group.
func (u *User) MaySeeGroup(group string) error {
	if group == "" || u.Monitor {
		return u.MayMonitor()
	}
	return u.MayJoin(group)
}

// MayMonitor is for lists and figures of the whole broker.
func (u *User) MayMonitor() error {
	if u.Admin || u.Monitor {
		return nil
	}
	return transport.Denyf("the user %q may not see the whole cluster; name a topic or a group, or ask an admin for the right to monitor", u.Name)
}

// MayAdminister is for users, settings, nodes and backups.
func (u *User) MayAdminister() error {
	if u.Admin {
		return nil
	}
	return transport.Denyf("only an admin may do this, and the user %q is not one", u.Name)
}
