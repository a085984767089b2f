package grpc

import (
	"crypto/md5"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/internal/compression"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

// Where a Remoting client finds some of this protocol's fields.
const (
	propertyMessageGroup = "__SHARDINGKEY"
	propertyTraceContext = "TRACE_CONTEXT"
	propertyBornHost     = "__BORNHOST"
)

func isTransactional(m *wire.Message) bool {
	return m.GetSystemProperties().GetMessageType() == wire.MessageType_TRANSACTION
}

func bornMillis(m *wire.Message) int64 {
	if born := m.GetSystemProperties().GetBornTimestamp(); born.IsValid() {
		return born.AsTime().UnixMilli()
	}
	return time.Now().UnixMilli()
}

// compressionOf takes GZIP for zlib, which is what the one SDK that compresses means by it.
func compressionOf(m *wire.Message) record.SysFlag {
	if m.GetSystemProperties().GetBodyEncoding() == wire.Encoding_GZIP {
		return record.FlagCompressed | record.CodecZlib
	}
	return 0
}

// plainBody refuses a body that no consumer could be given.
func (c *call) plainBody(m *wire.Message) ([]byte, error) {
	switch size := len(m.GetBody()); {
	case size == 0:
		return nil, refusalf(wire.Code_MESSAGE_BODY_EMPTY, "the body is empty")
	case size > c.MaxBodyBytes:
		return nil, refusalf(wire.Code_MESSAGE_BODY_TOO_LARGE, "the body has %d bytes; the limit is %d (maxMessageSize)", size, c.MaxBodyBytes)
	}
	if compressionOf(m) == 0 {
		return m.GetBody(), nil
	}
	plain, err := compression.Body(&record.Record{SysFlag: compressionOf(m), Body: m.GetBody()}, compression.MaxBodyBytes)
	if err != nil {
		return nil, refusalf(wire.Code_MESSAGE_CORRUPTED, "the body cannot be decompressed: %v", errors.Unwrap(err))
	}
	return plain, nil
}

// propertiesOf returns a message's fields as a Remoting producer would have sent them.
func propertiesOf(m *wire.Message) (record.Properties, error) {
	system := m.GetSystemProperties()
	switch kind := system.GetMessageType(); {
	case kind == wire.MessageType_LITE, kind == wire.MessageType_PRIORITY, system.GetLiteTopic() != "", system != nil && system.Priority != nil:
		return "", errLeftOut
	case system.GetMessageId() == "":
		return "", refusalf(wire.Code_ILLEGAL_MESSAGE_ID, "the message has no id")
	case strings.Contains(system.GetTag(), "|"):
		return "", refusalf(wire.Code_ILLEGAL_MESSAGE_TAG, "the tag %.100q contains |, which separates the tags of a filter", system.GetTag())
	}

	var properties record.PropertiesBuilder
	var refused error
	add := func(code wire.Code, name, value string) {
		if err := properties.Add(name, value); err != nil && refused == nil {
			refused = refusalf(code, "%v", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.GetUserProperties())) {
		if record.IsSystemProperty(name) && !record.IsSendKey(name) {
			return "", refusalf(wire.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "the property name %q is reserved", name)
		}
		add(wire.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, name, m.GetUserProperties()[name])
	}
	add(wire.Code_ILLEGAL_MESSAGE_ID, record.PropertyUniqueKey, system.GetMessageId())
	add(wire.Code_ILLEGAL_MESSAGE_TAG, record.PropertyTags, system.GetTag())
	add(wire.Code_ILLEGAL_MESSAGE_KEY, record.PropertyKeys, strings.Join(system.GetKeys(), " "))
	add(wire.Code_ILLEGAL_MESSAGE_GROUP, propertyMessageGroup, system.GetMessageGroup())
	add(wire.Code_BAD_REQUEST, propertyTraceContext, system.GetTraceContext())
	add(wire.Code_BAD_REQUEST, propertyBornHost, system.GetBornHost())
	if due := system.GetDeliveryTimestamp(); due != nil {
		if !due.IsValid() {
			return "", refusalf(wire.Code_ILLEGAL_DELIVERY_TIME, "the delivery time is out of range")
		}
		add(wire.Code_ILLEGAL_DELIVERY_TIME, record.PropertyDueMillis, strconv.FormatInt(millis.Ceil(due.AsTime()), 10))
	}
	if isTransactional(m) {
		add(wire.Code_BAD_REQUEST, record.PropertyTransaction, "true")
		if seconds := system.GetOrphanedTransactionRecoveryDuration().GetSeconds(); seconds > 0 {
			add(wire.Code_BAD_REQUEST, record.PropertyCheckImmunity, strconv.FormatInt(seconds, 10))
		}
	}
	if size := len(properties.Properties()); size > core.MaxPropertiesBytes {
		return "", refusalf(wire.Code_MESSAGE_PROPERTIES_TOO_LARGE, "the properties take %d bytes; the limit is %d", size, core.MaxPropertiesBytes)
	}
	return properties.Properties(), refused
}

// messageOf returns a record as a message of a topic. Its body is never compressed, and
// its digest is MD5 in upper case: those are the only forms that every SDK reads.
func messageOf(r *record.Record, topic *wire.Resource) (*wire.Message, error) {
	body, err := compression.Body(r, compression.MaxBodyBytes)
	if err != nil {
		return nil, err
	}
	system := &wire.SystemProperties{
		MessageId: r.ID(), MessageType: wire.MessageType_NORMAL,
		BodyEncoding: wire.Encoding_IDENTITY, BodyDigest: &wire.Digest{Type: wire.DigestType_MD5, Checksum: fmt.Sprintf("%X", md5.Sum(body))},
		BornTimestamp: timestampOf(r.BornMillis), BornHost: r.BornHost.Addr().String(),
		StoreTimestamp: timestampOf(r.StoreMillis), StoreHost: r.StoreHost.String(), QueueId: r.QueueID, QueueOffset: new(r.QueueOffset),
	}
	m := &wire.Message{Topic: topic, UserProperties: map[string]string{}, SystemProperties: system, Body: body}
	for name, value := range r.Properties.All() {
		setProperty(m, text(name), text(value))
	}
	switch {
	case r.Properties.Get(record.PropertyTransaction) != "":
		system.MessageType = wire.MessageType_TRANSACTION
	case system.DeliveryTimestamp != nil:
		system.MessageType = wire.MessageType_DELAY
	case system.MessageGroup != nil:
		system.MessageType = wire.MessageType_FIFO
	}
	if origin := r.Properties.Get(record.PropertyRetryTopic); origin != "" && strings.HasPrefix(r.Topic, transport.DeadLetterPrefix) {
		system.DeadLetterQueue = &wire.DeadLetterQueue{Topic: text(origin), MessageId: system.MessageId}
	}
	return m, nil
}

func setProperty(m *wire.Message, name, value string) {
	system := m.SystemProperties
	switch name {
	case record.PropertyUniqueKey:
		system.MessageId = value
	case record.PropertyTags:
		system.Tag = &value
	case record.PropertyKeys:
		system.Keys = strings.FieldsFunc(value, func(c rune) bool { return c == ' ' })
	case propertyMessageGroup:
		system.MessageGroup = &value
	case propertyTraceContext:
		system.TraceContext = &value
	case propertyBornHost:
		system.BornHost = value
	case record.PropertyDueMillis:
		if due := record.ParseDue(value); !due.IsZero() {
			system.DeliveryTimestamp = timestampOf(due.UnixMilli())
		}
	default:
		if !record.IsSystemProperty(name) {
			m.UserProperties[name] = value
		}
	}
}

// timestampOf gives the epoch for a time that protobuf cannot hold. A Remoting
// producer can claim any, and an SDK would fail the whole receive.
func timestampOf(unixMillis int64) *timestamppb.Timestamp {
	if t := timestamppb.New(time.UnixMilli(unixMillis)); unixMillis > 0 && t.IsValid() {
		return t
	}
	return new(timestamppb.Timestamp)
}
