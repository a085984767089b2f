package acl

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tminusmq/tminus/transport"
)

type plainFile struct {
	WhiteAddresses []string       `yaml:"globalWhiteRemoteAddresses"`
	Accounts       []plainAccount `yaml:"accounts"`
}

type plainAccount struct {
	AccessKey    yaml.Node `yaml:"accessKey"`
	SecretKey    yaml.Node `yaml:"secretKey"`
	WhiteAddress string    `yaml:"whiteRemoteAddress"`
	Admin        string    `yaml:"admin"`
	DefaultTopic string    `yaml:"defaultTopicPerm"`
	DefaultGroup string    `yaml:"defaultGroupPerm"`
	Topics       []string  `yaml:"topicPerms"`
	Groups       []string  `yaml:"groupPerms"`

	Unknown map[string]yaml.Node `yaml:",inline"`
}

// FromPlain reads the text of a plain_acl.yml as RocketMQ 4.9 does, slips included:
// what gave no right there gives none here. The notes concern the file as a whole.
func FromPlain(text []byte) (accounts []Account, notes []string, _ error) {
	var document yaml.Node
	var file plainFile
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, nil, fmt.Errorf("%w; give the file that RocketMQ runs with, which is YAML, indented with plain spaces", err)
	}
	dropOverridden(&document)
	if err := document.Decode(&file); err != nil {
		// The library quotes the start of the value, which may be a secret.
		return nil, nil, errors.New(quotedValue.ReplaceAllString(err.Error(), "") + "; see the form of RocketMQ's conf/plain_acl.yml")
	}
	if white := slices.DeleteFunc(file.WhiteAddresses, func(address string) bool { return address == "" }); len(white) > 0 {
		notes = append(notes, fmt.Sprintf("Clients at %s needed no account (globalWhiteRemoteAddresses). In tminus they do.", strings.Join(white, ", ")))
	}
	for i, plain := range file.Accounts {
		if plain.AccessKey.IsZero() {
			return nil, nil, fmt.Errorf("account %d has no accessKey; check the spelling and the indentation", i+1)
		}
		accounts = append(accounts, plain.account())
	}
	return accounts, notes, nil
}

var quotedValue = regexp.MustCompile(" `[^`]*`")

// dropOverridden keeps the last of the keys that a mapping repeats, as RocketMQ's parser does.
func dropOverridden(node *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		last := map[string]int{}
		for i := 0; i < len(node.Content); i += 2 {
			last[node.Content[i].Value] = i
		}
		var kept []*yaml.Node
		for i := 0; i < len(node.Content); i += 2 {
			if last[node.Content[i].Value] == i {
				kept = append(kept, node.Content[i:i+2]...)
			}
		}
		node.Content = kept
	}
	for _, child := range node.Content {
		dropOverridden(child)
	}
}

func (p *plainAccount) account() Account {
	name, nameErr := keyText("accessKey", &p.AccessKey)
	secret, secretErr := keyText("secretKey", &p.SecretKey)
	a := Account{Name: name, secret: transport.Secret(secret), refusal: errors.Join(nameErr, secretErr)}
	a.admin = slices.Contains([]string{"true", "yes", "on", "y", "t", "1"}, strings.ToLower(p.Admin))
	for _, key := range slices.Sorted(maps.Keys(p.Unknown)) {
		a.notef("The key %s on line %d means nothing to RocketMQ, and was ignored.", key, p.Unknown[key].Line)
	}
	if p.WhiteAddress != "" {
		a.notef("Clients at %s needed no secret and no rights (whiteRemoteAddress). In tminus they do.", p.WhiteAddress)
	}
	if a.admin {
		if len(p.Topics)+len(p.Groups) > 0 {
			a.notef("An admin of tminus may do everything, so its topicPerms and groupPerms do not limit it.")
		}
		return a
	}
	a.addRule(send, rule{transport.TraceTopic, true}) // RocketMQ lets every account write its traces
	// Of two entries for one name the last counts, so they are added from the end.
	for _, entry := range slices.Backward(p.Topics) {
		a.addEntry(entry, a.addTopicRule)
	}
	for _, entry := range slices.Backward(p.Groups) {
		a.addEntry(entry, a.addGroupRule)
	}
	a.addTopicRule("*", p.DefaultTopic)
	a.addGroupRule("*", p.DefaultGroup)
	return a
}

// rewritten matches what YAML 1.1 takes for a number and would print otherwise:
// octal, binary, hexadecimal, signed, with a fraction, an exponent or underscores.
var rewritten = regexp.MustCompile(`^(0[0-7_]+|0b[01_]+|0x[0-9a-fA-F_]+|\+[0-9_]+|-?[1-9][0-9]*_[0-9_]*|[-+]?[0-9][0-9_]*(\.[0-9_]*|(\.[0-9_]*)?[eE][-+]?[0-9]+))$`)

// keyText returns an access key or a secret key. Many are bare digits.
func keyText(field string, node *yaml.Node) (string, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null" || node.Value == "":
		return "", fmt.Errorf("it has no %s, or one that is not text", field)
	case node.Style == 0 && rewritten.MatchString(node.Value):
		return node.Value, fmt.Errorf("its %s on line %d is a number that RocketMQ does not keep as it is written; put what its clients use in quotes", field, node.Line)
	}
	return node.Value, nil
}

func (a *Account) addEntry(entry string, add func(name, perm string)) {
	parts := strings.FieldsFunc(entry, func(c rune) bool { return c == '=' })
	switch {
	case len(parts) != 2:
		a.refusal = fmt.Errorf("%q is not NAME=PERMISSION, such as orders=PUB|SUB", entry)
	case strings.Contains(parts[0], "*"):
		a.notef("The entry %s was ignored: this file has no wildcards, so it matched nothing in RocketMQ.", entry)
	default:
		add(strings.TrimSpace(parts[0]), parts[1])
	}
}

func (a *Account) addTopicRule(name, perm string) {
	mayPublish, maySubscribe := a.parsePerm(perm)
	if group, isRetry := strings.CutPrefix(name, transport.RetryPrefix); isRetry { // which is how RocketMQ stores a group's
		a.addRule(join, rule{group, maySubscribe})
		return
	}
	a.addRule(send, rule{name, mayPublish})
	a.addRule(consume, rule{name, maySubscribe})
}

func (a *Account) addGroupRule(name, perm string) {
	_, maySubscribe := a.parsePerm(perm)
	a.addRule(join, rule{name, maySubscribe})
}

// addRule ignores a rule for a name that has one.
func (a *Account) addRule(to right, r rule) {
	if !slices.ContainsFunc(a.rules[to], func(earlier rule) bool { return earlier.pattern == r.pattern }) {
		a.rules[to] = append(a.rules[to], r)
	}
}

func (a *Account) parsePerm(perm string) (mayPublish, maySubscribe bool) {
	switch perm = strings.TrimSpace(perm); perm {
	case "PUB", "SUB":
		return perm == "PUB", perm == "SUB"
	case "PUB|SUB", "SUB|PUB":
		return true, true
	case "DENY", "":
	default:
		a.notef("The permission %q counts as DENY, as it does in RocketMQ, which knows only PUB, SUB and PUB|SUB.", perm)
	}
	return false, false
}
