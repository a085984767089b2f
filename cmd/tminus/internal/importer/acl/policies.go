package acl

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// User is a user as RocketMQ 5 lists it.
type User struct {
	Name     string           `json:"username"`
	Password transport.Secret `json:"password"`
	Type     string           `json:"userType"`
	Status   string           `json:"userStatus"`
}

// Policies are what RocketMQ 5 lists for one subject.
type Policies struct {
	Subject  string `json:"subject"`
	Policies []struct {
		Type    string        `json:"policyType"`
		Entries []policyEntry `json:"entries"`
	} `json:"policies"`
}

type policyEntry struct {
	Resource  string   `json:"resource"` // "*", or as "Topic:orders*"
	Actions   []string `json:"actions"`
	SourceIPs []string `json:"sourceIps"`
	Decision  string   `json:"decision"`

	isDefault bool // it counts only where no custom entry matches
}

// FromPolicies returns an account for each user.
func FromPolicies(users []User, all []Policies) (accounts []Account) {
	for _, u := range users {
		a := Account{Name: u.Name, secret: u.Password, admin: strings.EqualFold(u.Type, "Super")}
		switch {
		case strings.EqualFold(u.Status, "disable"):
			a.refusal = errors.New("it is disabled in RocketMQ")
		case strings.Trim(string(u.Password), "*") == "":
			a.refusal = errors.New("RocketMQ does not show its password; add it with tminus user add")
		case !a.admin:
			a.addEntries(entriesOf("User:"+u.Name, all))
		}
		accounts = append(accounts, a)
	}
	slices.SortFunc(accounts, func(a, b Account) int { return cmp.Compare(a.Name, b.Name) })
	return accounts
}

// entriesOf returns a subject's entries in the order in which RocketMQ prefers them.
func entriesOf(subject string, all []Policies) (entries []policyEntry) {
	for _, p := range all {
		for _, policy := range p.Policies {
			for _, e := range policy.Entries {
				if p.Subject == subject {
					e.isDefault = strings.EqualFold(policy.Type, "Default")
					entries = append(entries, e)
				}
			}
		}
	}
	last := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	slices.SortFunc(entries, func(a, b policyEntry) int {
		return cmp.Or(last(a.isDefault)-last(b.isDefault), cmp.Compare(b.precision(), a.precision()),
			last(a.allows())-last(b.allows()), cmp.Compare(a.Resource, b.Resource))
	})
	return entries
}

func (e policyEntry) precision() int {
	if strings.HasSuffix(e.Resource, "*") {
		return len(e.Resource)
	}
	return math.MaxInt
}

func (e policyEntry) allows() bool { return strings.EqualFold(e.Decision, "Allow") }

func (e policyEntry) names(action string) bool {
	for named := range strings.SplitSeq(strings.Join(e.Actions, ","), ",") {
		if named = strings.TrimSpace(named); strings.EqualFold(named, action) || strings.EqualFold(named, "All") {
			return true
		}
	}
	return false
}

// decides reports whether an entry settles a right that takes all of some actions.
func (e policyEntry) decides(actions ...string) bool {
	if e.allows() {
		return !slices.ContainsFunc(actions, func(action string) bool { return !e.names(action) })
	}
	return slices.ContainsFunc(actions, e.names)
}

// rightsByKind lists RocketMQ's actions that each of tminus's rights includes.
var rightsByKind = []struct {
	kind    string
	right   right
	actions []string
}{
	{"Topic", send, []string{"Pub"}},
	{"Topic", consume, []string{"Sub"}},
	{"Topic", adminTopics, []string{"Pub", "Sub", "Create", "Update", "Delete"}},
	{"Group", join, []string{"Sub"}},
	{"Group", adminGroups, []string{"Sub", "Create", "Update", "Delete"}},
}

func (a *Account) addEntries(entries []policyEntry) {
	mayNotMonitor := false
	for _, e := range entries {
		if e.allows() && len(e.SourceIPs) > 0 {
			a.notef("Its rights to %s were left out: they hold only from %s, and tminus does not go by addresses.", e.Resource, strings.Join(e.SourceIPs, ", "))
			continue
		}
		if len(e.SourceIPs) > 0 {
			a.notef("What it was denied of %s from %s is denied from everywhere.", e.Resource, strings.Join(e.SourceIPs, ", "))
		}
		kind, pattern, _ := strings.Cut(e.Resource, ":")
		isOf := func(wanted string) bool { return kind == "*" || strings.EqualFold(kind, wanted) }
		administers := false
		for _, r := range rightsByKind {
			if isOf(r.kind) && e.decides(r.actions...) {
				a.rules[r.right] = append(a.rules[r.right], rule{cmp.Or(pattern, "*"), e.allows()})
				administers = administers || r.right >= adminTopics
			}
		}
		if isOf("Cluster") && e.decides("Get") {
			mayNotMonitor = mayNotMonitor || !e.allows()
			a.monitor = a.monitor || !mayNotMonitor
		}
		if e.allows() && slices.ContainsFunc([]string{"Create", "Update", "Delete"}, e.names) && (!administers || isOf("Cluster")) {
			a.notef("Its right to change %s was left out, in whole or in part: tminus has none so narrow.", e.Resource)
		}
	}
}
