// Package config works out a node's configuration.
//
// Every setting has one key, spelled as in RocketMQ's broker.config. Its value comes
// from a flag, or else the environment, or else that file, or else its default.
package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// File is a node's configuration.
type File struct {
	DataDir       string
	Listen        string
	Advertise     string
	AdvertisePeer string
	Join          []string
	Expect        int64
	HTTPHosts     []string

	// These name files, so that no secret is ever a setting.
	CertsDir, AdminSecretFile, TLSCert, TLSKey string
	Insecure                                   bool

	BrokerName  string
	ClusterName string

	MaxMessageBytes  int64
	MaxDelaySeconds  int64
	AutoCreateTopics bool
	TemplateQueues   int64
	MaxPullMessages  int64 // for a stock client
	StandbyRoute     bool
	VIPChannel       bool

	TransactionTimeout       time.Duration // until the first check
	TransactionCheckInterval time.Duration
	TransactionCheckMax      int64

	SnapshotBytes    int64
	TrailingBytes    int64
	DiskReserveBytes int64

	// Replicated is what this node wants the cluster's settings to be. One with a
	// file that lacks a key wants its default. One without a file has an opinion
	// only on those that a flag or the environment gives.
	Replicated []command.Setting

	// Unknown has a line about each key that may be a mistake, and Unused about
	// each of RocketMQ's that has no meaning here.
	Unknown, Unused []string

	given   map[string]transport.Setting // by key, defaults included
	demands map[string]Demand            // by key of RocketMQ's
}

// option is a setting of one node.
type option struct {
	key      string
	fallback string
	set      func(text string) error
}

func (f *File) options() []option {
	return []option{
		{"data", "tminus-data", path(&f.DataDir)},
		{"listen", "127.0.0.1:9876", text(&f.Listen)},
		{"advertise", "", text(&f.Advertise)},
		{"advertisePeer", "", text(&f.AdvertisePeer)},
		{"join", "", list(&f.Join)},
		{"expect", "0", number(&f.Expect, 0, math.MaxInt16)},
		{"httpHost", "", list(&f.HTTPHosts)},
		{"certs", "", text(&f.CertsDir)},
		{"adminSecretFile", "", text(&f.AdminSecretFile)},
		{"tlsCert", "", text(&f.TLSCert)},
		{"tlsKey", "", text(&f.TLSKey)},
		{"insecure", "false", boolean(&f.Insecure)},
		{"brokerName", "broker-a", name(&f.BrokerName)},
		{"brokerClusterName", "DefaultCluster", name(&f.ClusterName)},
		{"maxMessageSize", "4194304", number(&f.MaxMessageBytes, 1, record.MaxBodyBytes)},
		{"timerMaxDelaySec", "315619200", number(&f.MaxDelaySeconds, 1, int64(command.MaxDelay/time.Second))},
		{"autoCreateTopicEnable", "true", boolean(&f.AutoCreateTopics)},
		{"defaultTopicQueueNums", "8", number(&f.TemplateQueues, 1, command.MaxQueues)},
		{"maxTransferCountOnMessageInMemory", "32", number(&f.MaxPullMessages, 1, math.MaxInt32)},
		{"standbyRouteEnable", "true", boolean(&f.StandbyRoute)},
		{"vipChannelEnable", "true", boolean(&f.VIPChannel)},
		{"transactionTimeOut", "6000", millis(&f.TransactionTimeout)},
		{"transactionCheckInterval", "30000", millis(&f.TransactionCheckInterval)},
		{"transactionCheckMax", "15", number(&f.TransactionCheckMax, 1, math.MaxInt32)},
		{"snapshotIntervalBytes", "268435456", number(&f.SnapshotBytes, 1, math.MaxInt64)},
		{"raftTrailingBytes", "67108864", number(&f.TrailingBytes, 0, math.MaxInt64)},
		{"diskReserveBytes", "268435456", number(&f.DiskReserveBytes, 0, math.MaxInt64/2)},
	}
}

// keys returns the key of every setting: the cluster's, then a node's.
func keys() (all []string) {
	for _, s := range command.DefaultSettings() {
		all = append(all, s.Name)
	}
	for _, o := range new(File).options() {
		all = append(all, o.key)
	}
	return all
}

// Sources are where a node's configuration comes from.
type Sources struct {
	Path        string   // of a broker.conf, if there is one
	Environment []string // as from os.Environ
	Flags       []command.Setting
}

// Load works out the configuration. A bad value is an error even where another
// source overrides it, so that it is not found on the day that the other goes.
func Load(sources Sources) (File, error) {
	f := File{given: make(map[string]transport.Setting), demands: make(map[string]Demand)}
	var defaults, inFile []command.Setting
	for _, o := range f.options() {
		defaults = append(defaults, command.Setting{Name: o.key, Value: o.fallback})
	}
	if sources.Path != "" {
		var err error
		if inFile, err = readPairs(sources.Path); err != nil {
			return File{}, err
		}
		defaults = append(defaults, command.DefaultSettings()...)
	}
	for _, layer := range []struct {
		source   transport.Source
		settings []command.Setting
		place    func(key string) string
	}{
		{transport.SourceDefault, defaults, func(string) string { return "the default" }},
		{transport.SourceFile, inFile, func(string) string { return sources.Path }},
		{transport.SourceEnvironment, f.readEnvironment(sources.Environment), variableOf},
		{transport.SourceFlag, sources.Flags, func(string) string { return "the command line" }},
	} {
		for _, s := range layer.settings {
			if err := f.set(s, layer.source); err != nil {
				return File{}, fmt.Errorf("%s: %w", layer.place(s.Name), err)
			}
		}
	}
	for _, s := range command.DefaultSettings() {
		if wanted, has := f.given[s.Name]; has {
			f.Replicated = append(f.Replicated, command.Setting{Name: s.Name, Value: wanted.Value})
		}
	}
	return f, nil
}

func (f *File) set(s command.Setting, source transport.Source) (err error) {
	options := f.options()
	protection, protects := findProtection(s.Name)
	switch i := slices.IndexFunc(options, func(o option) bool { return o.key == s.Name }); {
	case i >= 0:
		if err := options[i].set(s.Value); err != nil {
			return fmt.Errorf("invalid %s: %w", s.Name, err)
		}
	case isReplicated(s.Name):
		if s, err = command.ParseSetting(s.Name, s.Value); err != nil {
			return err
		}
	case protects:
		f.noteDemand(protection, s)
		return nil
	case source == transport.SourceFlag: // nobody brings these from RocketMQ
		return errors.New(whyNoSetting(s.Name))
	case reasonUnused(s.Name) != "":
		f.Unused = append(f.Unused, whyNoSetting(s.Name))
		return nil
	default:
		f.Unknown = append(f.Unknown, whyNoSetting(s.Name))
		return nil
	}
	f.given[s.Name] = transport.Setting{Name: s.Name, Value: s.Value, Source: source}
	return nil
}

func isReplicated(key string) bool {
	return slices.ContainsFunc(command.DefaultSettings(), func(s command.Setting) bool { return s.Name == key })
}

// CheckLive says why a key cannot be changed on a running cluster, if it cannot.
func CheckLive(key string) error {
	switch {
	case isReplicated(key):
		return nil
	case slices.Contains(keys(), key):
		return fmt.Errorf("%s is a setting of each node, which a running cluster cannot change; edit the nodes' files and restart them in turn", key)
	}
	return errors.New(whyNoSetting(key))
}

const variablePrefix = "TMINUS_"

// variableOf returns the environment variable of a key: TMINUS_BROKER_NAME for brokerName.
func variableOf(key string) string { return variablePrefix + strings.ToUpper(splitWords(key, '_')) }

func splitWords(key string, separator rune) string {
	var split []rune
	for _, r := range key {
		if unicode.IsUpper(r) {
			split = append(split, separator)
		}
		split = append(split, unicode.ToLower(r))
	}
	return string(split)
}

// Label returns the name under which a key that has a flag of its own was given.
func (f *File) Label(key string) string {
	switch f.given[key].Source {
	case transport.SourceFile:
		return key
	case transport.SourceEnvironment:
		return variableOf(key)
	default:
		return "--" + splitWords(key, '-')
	}
}

// readEnvironment takes an empty variable for one that is not set. Others than its
// own may start with TMINUS_, so it warns only of those that look like a slip.
func (f *File) readEnvironment(environment []string) (settings []command.Setting) {
	keyOf := make(map[string]string)
	for _, key := range keys() {
		keyOf[variableOf(key)] = key
	}
	for _, entry := range environment {
		variable, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if value == "" || !strings.HasPrefix(strings.ToUpper(variable), variablePrefix) {
			continue
		}
		if key, known := keyOf[variable]; known {
			settings = append(settings, command.Setting{Name: key, Value: value})
			continue
		}
		name := withoutSeparators.Replace(variable[len(variablePrefix):])
		if protection, protects := findProtection(name); protects {
			settings = append(settings, command.Setting{Name: protection.key, Value: value})
		} else if meant, isSlip := likelyMeant(name, keys()); isSlip {
			f.Unknown = append(f.Unknown, fmt.Sprintf("the variable %q sets nothing; did you mean %s?", variable, variableOf(meant)))
		}
	}
	return settings
}

// InForce returns every setting with its source: the cluster's as a state has them,
// then this node's.
func (f *File) InForce(state *fsm.State) (all []transport.Setting) {
	inForce, seeded := state.View().Settings()
	for i, fallback := range command.DefaultSettings() {
		s := transport.Setting{Name: fallback.Name, Value: inForce[i].Value, Source: transport.SourceFile, Replicated: true}
		switch own, has := f.given[s.Name]; {
		case s.Value != seeded[i].Value:
			s.Source = transport.SourceLive
		case has && own.Value == s.Value:
			s.Source = own.Source
		case s.Value == fallback.Value:
			s.Source = transport.SourceDefault
		}
		all = append(all, s)
	}
	for _, o := range f.options() {
		all = append(all, f.given[o.key])
	}
	return all
}
