package transport

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	minSecretBytes = 7 // RocketMQ's, so that its users' secrets can be kept
	maxSecretBytes = 256
	maxPatterns    = 64
)

// User is someone who may call a broker.
type User struct {
	Name   string `json:"name"`
	Secret Secret `json:"secret,omitempty"`
	Rights
}

// Rights are what a user may do. The lists hold patterns: names in which * stands
// for any run of characters. A group's retry and dead-letter topics go by the
// patterns of groups, never by those of topics.
type Rights struct {
	Send    []string `json:"send,omitempty"`    // topics to send to, and to cancel and move in
	Consume []string `json:"consume,omitempty"` // topics to read
	Groups  []string `json:"groups,omitempty"`  // groups to read as

	// These add creating, changing and deleting to the rights above.
	AdminTopics []string `json:"adminTopics,omitempty"`
	AdminGroups []string `json:"adminGroups,omitempty"`

	Monitor bool `json:"monitor,omitempty"` // may see every list and figure, but no message's body
	Admin   bool `json:"admin,omitempty"`   // may do everything
}

var userName = regexp.MustCompile(`^[A-Za-z0-9_.@-]{1,64}$`)

// Check says what is wrong with a user, if anything. The secret may be empty.
func (u User) Check() error {
	if !userName.MatchString(u.Name) {
		return fmt.Errorf("the user name %.70q is not 1 to 64 ASCII letters, digits and _ . @ -", u.Name)
	}
	if u.Secret != "" {
		return cmp.Or(u.Secret.check(), u.checkPatterns())
	}
	return u.checkPatterns()
}

func (s Secret) check() error {
	if len(s) < minSecretBytes || len(s) > maxSecretBytes || strings.ContainsFunc(string(s), unicode.IsControl) {
		return fmt.Errorf("a secret must be one line of %d to %d bytes", minSecretBytes, maxSecretBytes)
	}
	return nil
}

func (r Rights) checkPatterns() error {
	patterns := slices.Concat(r.Send, r.Consume, r.Groups, r.AdminTopics, r.AdminGroups)
	if len(patterns) > maxPatterns {
		return fmt.Errorf("the user has %d patterns; the limit is %d", len(patterns), maxPatterns)
	}
	for _, pattern := range patterns {
		if CheckTopic(strings.ReplaceAll(pattern, "*", "x")) != nil {
			return fmt.Errorf("the pattern %.130q is not 1 to %d ASCII letters, digits and %% - _ | *", pattern, maxTopicBytes)
		}
		if strings.HasPrefix(pattern, RetryPrefix) || strings.HasPrefix(pattern, DeadLetterPrefix) {
			return fmt.Errorf("the pattern %q would match nothing: such a topic goes with its group, so give the right to that group", pattern)
		}
	}
	return nil
}
