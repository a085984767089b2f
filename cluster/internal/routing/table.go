package routing

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
)

// bucketCount divides the largest table, of 100,000 topics, into parts of 400.
const bucketCount = 256

// Profile is what a Raft group tells the others beside its topics.
type Profile struct {
	command.BrokerState
	ClusterName string
	Levels      []string          // its table of delay levels
	Changed     []command.Setting // the settings that an operator has changed on it live
	Stage       Stage
	Access      command.Access
}

// Stage says whether a group is fit to join a cluster that has users.
type Stage int

// The stages of a Raft group.
const (
	StageNoUsers  Stage = iota // it has messages, and no users
	StageEmpty                 // it has neither
	StageHasUsers              // it has users
)

// Table is a Raft group's topics and profile. It never changes once made.
//
// Topics go into buckets by the hash of their name, and each bucket has a digest
// of its contents. So a copy is brought up to date by fetching the buckets that
// differ, and the same topics have the same version under any leader.
type Table struct {
	Profile
	buckets [bucketCount]bucket
	version uint64
}

type bucket struct {
	topics map[string]command.SharedTopic
	digest uint64 // a sum, so that order does not count
}

// NewTable returns the table of some topics.
func NewTable(profile Profile, topics []command.SharedTopic) *Table {
	t := &Table{Profile: profile}
	for _, topic := range topics {
		t.buckets[bucketOf(topic.Name)].add(topic)
	}
	t.computeVersion()
	return t
}

func hash(data []byte) uint64 {
	h := fnv.New64a()
	h.Write(data)
	// FNV's last bytes barely reach its upper bits, and like changes to two
	// topics could cancel out in a sum. This is the finish of SplitMix64.
	x := h.Sum64()
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func bucketOf(name string) int { return int(hash([]byte(name)) % bucketCount) }

func (b *bucket) add(t command.SharedTopic) {
	if b.topics == nil {
		b.topics = make(map[string]command.SharedTopic)
	}
	b.topics[t.Name] = t
	data := make([]byte, 0, 256)
	for _, number := range [...]int32{t.ReadQueues, t.WriteQueues, int32(t.Perm)} {
		data = binary.AppendVarint(data, int64(number))
	}
	data = binary.AppendVarint(data, int64(t.MaxAge))
	if t.Paused || t.ReleaseRate != 0 {
		data = fmt.Append(data, t.Paused, t.ReleaseRate)
	}
	if t.Policy != nil {
		data = fmt.Append(data, *t.Policy)
	}
	if t.Webhook.URL != "" {
		data = fmt.Append(data, t.Webhook) // without its secret, which fmt leaves out
	}
	for _, text := range slices.Concat([]string{t.Name, t.Off}, t.Reads, []string{""}, t.Pops) {
		data = append(append(data, text...), 0)
	}
	b.digest += hash(data)
}

func (t *Table) digests() []byte {
	data := make([]byte, 0, 8*bucketCount)
	for _, b := range &t.buckets {
		data = binary.BigEndian.AppendUint64(data, b.digest)
	}
	return data
}

func (t *Table) computeVersion() {
	profile, _ := json.Marshal(t.Profile) // its one time is within ten years
	t.version = hash(append(t.digests(), profile...)) | 1
}

// shareWith drops t's copy of each bucket that other has too, so that memory does
// not grow with groups times topics. It is for a table that nobody reads yet.
func (t *Table) shareWith(other *Table) {
	for i := 0; other != nil && i < bucketCount; i++ {
		if t.buckets[i].digest == other.buckets[i].digest {
			t.buckets[i] = other.buckets[i]
		}
	}
}

// Version tells tables with different contents apart. It is 0 only for no table.
func (t *Table) Version() uint64 {
	if t == nil {
		return 0
	}
	return t.version
}

// Topic returns a topic's configuration, and whether the table has it.
func (t *Table) Topic(name string) (command.Topic, bool) {
	topic, found := t.buckets[bucketOf(name)].topics[name]
	return topic.Topic, found
}

// MissingFrom returns the topics that t has and other lacks, in no order.
func (t *Table) MissingFrom(other *Table) (topics []command.SharedTopic) {
	for i, b := range &t.buckets {
		if b.digest == other.buckets[i].digest {
			continue
		}
		for name, topic := range b.topics {
			if _, shared := other.buckets[i].topics[name]; !shared {
				topics = append(topics, topic)
			}
		}
	}
	return topics
}

func (b bucket) list() []command.SharedTopic { return slices.Collect(maps.Values(b.topics)) }
