package remoting

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func TestAHeartbeatReadsTheSameFromJavaAndCPP(t *testing.T) {
	decode := func(kind, model, from, version string) (beat Heartbeat, err error) {
		body := fmt.Appendf(nil, `{"clientID":"c","consumerDataSet":[{"consumeFromWhere":%s,"consumeType":%s,"groupName":"g",`+
			`"messageModel":%s,"subscriptionDataSet":[{"subString":"*","subVersion":%s,"topic":"t"}]}]}`, from, kind, model, version)
		return beat, (&Frame{Body: body}).DecodeBody(&beat)
	}
	for _, c := range []struct{ kind, model, from, wantKind, wantModel, wantFrom string }{
		{`"CONSUME_PASSIVELY"`, `"CLUSTERING"`, `"UNKNOWN"`, transport.ConsumePush, transport.ModelClustering, "UNKNOWN"},
		{"1", "1", "0", transport.ConsumePush, transport.ModelClustering, transport.FromLastOffset},
		{"0", "0", "3", transport.ConsumePull, transport.ModelBroadcasting, transport.FromLastOffset},
		{"1", "null", "4", transport.ConsumePush, "", transport.FromFirstOffset},
		{"1", "1", "5", transport.ConsumePush, transport.ModelClustering, transport.FromTimestamp},
	} {
		for _, version := range []string{`1700000000000000001`, `"1700000000000000001"`} {
			beat, err := decode(c.kind, c.model, c.from, version)
			require.NoError(t, err)
			assert.Equal(t, []Consumer{{
				Group: "g", Type: c.wantKind, Model: c.wantModel, From: c.wantFrom,
				Subscriptions: []Subscription{{Topic: "t", Filter: "*", Version: 1700000000000000001}},
			}}, beat.Consumers)
		}
	}
	for _, bad := range []string{"6", "-1", "1.5", "true", "[]"} {
		_, err := decode("1", "1", bad, "1")
		assert.ErrorContains(t, err, "a number from 0 to 5", bad)
	}
	for _, bad := range []string{`"soon"`, "1.5", "1e30"} {
		_, err := decode("1", "1", "0", bad)
		assert.Error(t, err, bad)
	}
}

func TestOnlyOldJavaMayLeaveOneFieldOfAQueryUnsigned(t *testing.T) {
	holds := func(code transport.Code, version int32, unsigned string) bool {
		f := alice.Sign(NewRequest(code, &QueryByKeyHeader{Topic: "orders", Key: "k"}, nil))
		f.version, f.fields = version, appendField(f.fields, unsigned, "true")
		return f.Signature().MadeWith(alice.Secret)
	}
	assert.True(t, holds(RequestQueryByKey, javaVersion493, uniqueKeyQueryField))
	assert.False(t, holds(RequestQueryByKey, javaVersion493+2, uniqueKeyQueryField), "4.9.4 signs it")
	assert.False(t, holds(RequestQueryByKey, javaVersion493, "topic"))
	assert.False(t, holds(RequestDeleteTopic, javaVersion493, uniqueKeyQueryField))
}

func TestTminusIsToldFromTheStockClients(t *testing.T) {
	isOwn := func(language string, version int) bool {
		header := fmt.Sprintf(`{"code":11,"language":%q,"version":%d}`, language, version)
		f, err := ReadFrame(bytes.NewReader(rawFrame(0, header, "")))
		require.NoError(t, err)
		return f.IsFromTminus()
	}
	assert.True(t, NewRequest(RequestPull, nil, nil).IsFromTminus())
	assert.True(t, isOwn("GO", 479), "the released client")
	assert.False(t, isOwn("GO", 317))
	assert.False(t, isOwn("JAVA", 479))
}

func TestRunningInfoIsReadAroundWhatIsNotJSON(t *testing.T) {
	body := `{"mqTable":{{"brokerName":"b","queueId":0,"topic":"t"}:{}},"properties":{"note":"\"subscriptionSet\":[]"},` +
		`"subscriptionSet":[{"expressionType":"SQL92","subString":"a > 1","subVersion":7,"topic":"t"}],"userConsumerInfo":{}}`
	var info RunningInfo
	require.NoError(t, (&Frame{Body: []byte(body)}).DecodeBody(&info))
	assert.Equal(t, []Subscription{{Topic: "t", FilterKind: transport.FilterSQL, Filter: "a > 1", Version: 7}}, info.Subscriptions)
	assert.Error(t, (&Frame{Body: []byte("{}")}).DecodeBody(&info))
}

func TestWithStoreHostChangesNothingElse(t *testing.T) {
	lay := func(host netip.AddrPort) (records []byte) {
		for i, body := range []string{"one", "two"} {
			r := record.Record{Topic: "t", Position: int64(100 * i), SysFlag: record.FlagCompressed, StoreHost: host, Properties: "a\x011\x02", Body: []byte(body)}
			records = r.Append(records)
		}
		return records
	}
	old, now := netip.MustParseAddrPort("10.0.0.1:9876"), netip.MustParseAddrPort("[fd00::2]:9876")
	changed, err := record.WithStoreHost(lay(old), now)
	require.NoError(t, err)
	assert.Equal(t, lay(now), changed)
}
