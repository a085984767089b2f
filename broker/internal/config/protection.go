package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
)

// Need is what a node must have to honour a key of RocketMQ's that asks for protection.
type Need int

// What a key can need.
const (
	NeedUsers       Need = iota // every caller is checked
	NeedClientTLS               // clients use TLS
	NeedPeerTLS                 // nodes check each other's certificates
	NeedUnsupported             // no node has it
)

// Demand is a key that asks for protection. Whoever set it believes that the broker
// refuses something, so a node that would not must not start.
type Demand struct {
	Key    string // as it was given
	Need   Need
	reason string
}

// Unmet returns the error of a node that lacks what the key needs.
func (d Demand) Unmet() error { return fmt.Errorf("%s asks %s", d.Key, d.reason) }

// protection is a key of RocketMQ's that can ask for protection.
type protection struct {
	key    string
	asks   func(value string) bool
	need   Need
	reason string // completes "KEY asks", and ends with the remedy
}

const (
	addUsers = `but no users are set up. Run "tminus certs DIR" once, start with "--admin-secret-file DIR/admin.secret", ` +
		`and add each account with "tminus user add"`
	forUsers     = "for callers to be checked, " + addUsers
	forClientTLS = `for TLS, but this node has no certificate for clients. Give --tls-cert and --tls-key; "tminus certs DIR" makes both`
	forClientIDs = "for clients' certificates to be checked, which tminus does not do. " +
		"Give each client a user, with --admin-secret-file and TLS, and then remove the key"
)

// protections come from RocketMQ's BrokerConfig, AuthConfig, TlsSystemConfig and NettyClientConfig.
var protections = []protection{
	{"aclEnable", unless("false"), NeedUsers, forUsers},
	{"authenticationEnabled", unless("false"), NeedUsers, forUsers},
	{"authorizationEnabled", unless("false"), NeedUsers, forUsers},
	{"migrateAuthFromV1Enabled", unless("false"), NeedUsers, forUsers},
	{"autoCreateSubscriptionGroup", unless("true"), NeedUsers,
		"for unknown groups to be refused, which tminus does by the rights of users, " + addUsers + "; or remove the key"},

	{"tls.enable", unless("false"), NeedClientTLS, forClientTLS},
	{"useTLS", unless("false"), NeedClientTLS, forClientTLS},
	{"tls.server.mode", unless("disabled", "permissive"), NeedClientTLS, forClientTLS},
	{"tls.server.certPath", unless(), NeedClientTLS, forClientTLS},
	{"tls.server.keyPath", unless(), NeedClientTLS, forClientTLS},
	{"tls.config.file", unless(), NeedClientTLS, forClientTLS},
	{"tls.client.authServer", unless("false"), NeedPeerTLS,
		`for nodes to check each other's certificates, but this node has none. Run "tminus certs DIR" once, and give each node "--certs DIR"`},
	{"tls.server.authClient", unless("false"), NeedUnsupported, forClientIDs},
	{"tls.server.need.client.auth", unless("none", "optional"), NeedUnsupported, forClientIDs},

	{"brokerPermission", unless("6", "7", "14", "15"), NeedUnsupported, // those with the bits for reading and writing
		`for all sends or all pulls to be refused, which tminus does not do by a setting. Remove the key, and use "tminus broker drain" or a topic's permissions`},
	{"rejectTransactionMessage", unless("false"), NeedUnsupported,
		"for transactions to be refused, but tminus takes them from whoever may send. Remove the key"},
	{"rejectPullConsumerEnable", unless("false"), NeedUnsupported,
		"for pull consumers to be refused, but tminus serves whoever may consume. Remove the key"},
	{"configBlackList", listsLiveSetting, NeedUnsupported,
		"for a setting of the cluster to be fixed, but an admin can change any of them. Take it off the list, and give --admin only to those who may"},
}

// unless takes any value but the harmless ones for a demand, so that "yes" or
// "true # on" does not leave a node open.
func unless(harmless ...string) func(string) bool {
	return func(value string) bool { return value != "" && !slices.Contains(harmless, strings.ToLower(value)) }
}

func listsLiveSetting(value string) bool {
	return slices.ContainsFunc(strings.Split(value, ";"), func(key string) bool { return isReplicated(strings.TrimSpace(key)) })
}

// withoutSeparators evens out the spellings of a key in a file and in a variable.
var withoutSeparators = strings.NewReplacer(".", "", "_", "")

// findProtection also takes a slip for the key, since a warning would leave the node open.
func findProtection(key string) (protection, bool) {
	i := slices.IndexFunc(protections, func(p protection) bool {
		_, isSlip := likelyMeant(withoutSeparators.Replace(key), []string{withoutSeparators.Replace(p.key)})
		return isSlip
	})
	if i < 0 {
		return protection{}, false
	}
	return protections[i], true
}

// noteDemand lets a later source take back what an earlier one asked for.
func (f *File) noteDemand(p protection, s command.Setting) {
	if p.asks(s.Value) {
		f.demands[s.Name] = Demand{Key: s.Name, Need: p.need, reason: p.reason}
	} else {
		delete(f.demands, s.Name)
	}
}

// Demands returns what the configuration asks for, by key.
func (f *File) Demands() []Demand {
	return slices.SortedFunc(maps.Values(f.demands), func(a, b Demand) int { return strings.Compare(a.Key, b.Key) })
}

// DemandsUsers reports whether the node must check every caller.
func (f *File) DemandsUsers() bool {
	return slices.ContainsFunc(f.Demands(), func(d Demand) bool { return d.Need == NeedUsers })
}
