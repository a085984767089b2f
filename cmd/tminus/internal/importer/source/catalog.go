package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Catalog is what a broker has besides messages, less its own topics and groups.
type Catalog struct {
	Settings  map[string]string // as in broker.conf
	Topics    map[string]Topic
	Groups    map[string]remoting.GroupConfig
	Consumers map[string]remoting.ConsumerConnections // of the groups that have members

	offsets map[string]map[string]Offsets // by topic and group
}

// Topic is a topic's configuration on one broker.
type Topic struct {
	remoting.TopicConfig
	Attributes map[string]string `json:"attributes"`
	Static     bool              `json:"-"` // its queues can move between brokers
}

// Queues counts those that can hold messages.
func (t Topic) Queues() int32 { return max(t.ReadQueues, t.WriteQueues) }

// Offsets has what a group has committed in a topic, by queue.
type Offsets map[int32]int64

// OffsetsIn returns the offsets of the groups that have some in a topic.
func (c *Catalog) OffsetsIn(topic string) map[string]Offsets {
	offsets := maps.Clone(c.offsets[topic])
	maps.DeleteFunc(offsets, func(group string, _ Offsets) bool {
		_, exists := c.Groups[group] // deleting a group leaves its offsets
		return !exists
	})
	return offsets
}

// Catalog reads the members before the offsets. So a group that it shows with no
// members has the offsets with which they left.
func (b *Broker) Catalog(ctx context.Context) (*Catalog, error) {
	c := new(Catalog)
	for _, read := range []func(context.Context, *Catalog) error{b.readSettings, b.readTopics, b.readGroups, b.readOffsets} {
		if err := read(ctx, c); err != nil {
			return nil, b.explain("read the topics and groups", err)
		}
	}
	return c, nil
}

func (b *Broker) readSettings(ctx context.Context, c *Catalog) error {
	reply, err := b.call(ctx, remoting.RequestGetConfig, nil)
	if err != nil {
		return err
	}
	c.Settings = map[string]string{}
	for line := range strings.Lines(string(reply.Body)) {
		name, value, _ := strings.Cut(line, "=")
		c.Settings[name] = strings.TrimSpace(value)
	}
	return nil
}

func (b *Broker) readTopics(ctx context.Context, c *Catalog) error {
	all, err := ask[struct {
		Topics map[string]Topic    `json:"topicConfigTable"`
		Static map[string]struct{} `json:"topicQueueMappingDetailMap"`
	}](ctx, b, remoting.RequestTopicConfigs, nil)
	c.Topics = map[string]Topic{}
	for name, t := range all.Topics {
		if !b.ownsTopic(name) {
			_, t.Static = all.Static[name]
			c.Topics[name] = t
		}
	}
	return err
}

func (b *Broker) readGroups(ctx context.Context, c *Catalog) error {
	all, err := ask[remoting.GroupList](ctx, b, remoting.RequestGroupList, nil)
	if err != nil {
		return err
	}
	c.Groups, c.Consumers = all.Groups, map[string]remoting.ConsumerConnections{}
	maps.DeleteFunc(c.Groups, func(name string, _ remoting.GroupConfig) bool { return isSystemGroup(name) })
	for group := range c.Groups {
		members, err := ask[remoting.ConsumerConnections](ctx, b, remoting.RequestConsumerConnections, &remoting.GroupHeader{Group: group})
		if err != nil && transport.CodeOf(err) != transport.ReplyNotOnline {
			return err
		}
		if len(members.Connections) > 0 {
			c.Consumers[group] = members
		}
	}
	return nil
}

func (b *Broker) readOffsets(ctx context.Context, c *Catalog) error {
	all, err := ask[struct {
		Table map[string]Offsets `json:"offsetTable"`
	}](ctx, b, requestConsumerOffsets, nil)
	c.offsets = map[string]map[string]Offsets{}
	for key, offsets := range all.Table {
		topic, group, _ := strings.Cut(key, "@")
		if c.offsets[topic] == nil {
			c.offsets[topic] = map[string]Offsets{}
		}
		c.offsets[topic][group] = offsets
	}
	return err
}

func (b *Broker) ownsTopic(name string) bool {
	if group, isRetry := strings.CutPrefix(name, transport.RetryPrefix); isRetry {
		return isSystemGroup(group)
	}
	return strings.HasPrefix(strings.ToLower(name), "rmq_sys_") || slices.Contains([]string{
		b.Cluster, b.Name, b.Cluster + "_REPLY_TOPIC", transport.TemplateTopic, transport.ScheduleTopic, abandonedTopic,
		"SELF_TEST_TOPIC", "BenchmarkTest", "OFFSET_MOVED_EVENT", "CHECKPOINT_TOPIC", "DefaultHeartBeatSyncerTopic",
	}, name)
}

func isSystemGroup(name string) bool {
	return strings.HasPrefix(name, "CID_RMQ_SYS_") || strings.HasPrefix(name, "CID_ONS") || slices.Contains([]string{
		toolsGroup, "FILTERSRV_CONSUMER", "SELF_TEST_C_GROUP", "CID_SYS_RMQ_TRANS", "CID_DefaultHeartBeatSyncerTopic",
	}, name)
}
