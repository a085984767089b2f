// Package acl turns RocketMQ's accounts into tminus's users. It reads plain_acl.yml
// and the policies of RocketMQ 5 into one form: rules, of which the first that
// matches decides.
//
// tminus has no rules that deny, and none that go by address. Where an account needs
// those, its user gets less than it had, and a note says what.
package acl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// Account is one of RocketMQ's.
type Account struct {
	Name   string
	secret transport.Secret

	admin, monitor bool
	rules          [rightCount][]rule

	notes   []string
	refusal error // why it can have no user
}

// right is one of the lists in [transport.Rights].
type right int

const (
	send right = iota
	consume
	join
	adminTopics
	adminGroups
	rightCount
)

var rightNames = [rightCount]string{"send to", "consume", "consume as", "administer the topics", "administer the groups"}

// rule has a name, or a prefix and a star.
type rule struct {
	pattern string
	allow   bool
}

func (r rule) matches(name string) bool {
	prefix, isPrefix := strings.CutSuffix(r.pattern, "*")
	return name == r.pattern || isPrefix && strings.HasPrefix(name, prefix)
}

// Names are the topics and groups that exist.
type Names struct {
	Topics, Groups []string
}

func (a *Account) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(a.notes, note) {
		a.notes = append(a.notes, note)
	}
}

// User returns the account's user, and how it differs from the account.
func (a Account) User(known Names) (_ transport.User, notes []string, _ error) {
	if a.refusal != nil {
		return transport.User{}, nil, a.refusal
	}
	a.notes = slices.Clone(a.notes)
	user := transport.User{Name: a.Name, Secret: a.secret, Rights: transport.Rights{Admin: true}}
	if !a.admin {
		topics := slices.DeleteFunc(slices.Clone(known.Topics), belongsToGroup)
		user.Rights = transport.Rights{
			Send: a.patterns(send, topics), Consume: a.patterns(consume, topics), Groups: a.patterns(join, known.Groups),
			AdminTopics: a.patterns(adminTopics, topics), AdminGroups: a.patterns(adminGroups, known.Groups), Monitor: a.monitor,
		}
	}
	if err := user.Check(); err != nil {
		return transport.User{}, nil, fmt.Errorf("%w; add it with tminus user add", err)
	}
	return user, a.notes, nil
}

func belongsToGroup(topic string) bool {
	return strings.HasPrefix(topic, transport.RetryPrefix) || strings.HasPrefix(topic, transport.DeadLetterPrefix)
}

// patterns returns a list that allows no name that the rules deny. A pattern with
// exceptions becomes the known names that it allows.
func (a *Account) patterns(to right, known []string) (patterns []string) {
	rules := a.rules[to]
	allows := func(name string) bool {
		i := slices.IndexFunc(rules, func(r rule) bool { return r.matches(name) })
		return i >= 0 && rules[i].allow
	}
	for i, r := range rules {
		if !r.allow || !allows(r.pattern) {
			continue
		}
		if belongsToGroup(r.pattern) {
			a.notef("The rule for %s was left out: such a topic goes with its group.", r.pattern)
			continue
		}
		var exceptions []string
		for _, earlier := range rules[:i] {
			if !earlier.allow && r.matches(earlier.pattern) && !belongsToGroup(earlier.pattern) {
				exceptions = append(exceptions, earlier.pattern)
			}
		}
		if len(exceptions) == 0 {
			patterns = append(patterns, r.pattern)
			continue
		}
		a.notef("It could %s %s except %s. It gets those that exist now, and no later ones.", rightNames[to], r.pattern, strings.Join(exceptions, ", "))
		for _, name := range known {
			if r.matches(name) && allows(name) {
				patterns = append(patterns, name)
			}
		}
	}
	return withoutCovered(patterns)
}

// withoutCovered sorts patterns, and removes those that another includes.
func withoutCovered(patterns []string) []string {
	slices.Sort(patterns)
	patterns = slices.Compact(patterns)
	return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool {
		return slices.ContainsFunc(patterns, func(other string) bool { return other != p && rule{pattern: other}.matches(p) })
	})
}
