package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "broker.conf")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, sources Sources) File {
	f, err := Load(sources)
	require.NoError(t, err)
	return f
}

func utf16(t *testing.T, order unicode.Endianness, mark unicode.BOMPolicy, content string) string {
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(content)
	require.NoError(t, err)
	return encoded
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	const plain = "brokerName=b1\nmessageDelayLevel=1s 1m 2h\nautoCreateTopicEnable=false\n"
	want := load(t, Sources{Path: saved(t, plain)})
	require.Equal(t, "b1", want.BrokerName)
	require.False(t, want.AutoCreateTopics)
	require.Contains(t, want.Replicated, command.Setting{Name: "messageDelayLevel", Value: "1s 1m 2h"})

	windows := "# 延迟级别\r\n" + strings.ReplaceAll(plain, "\n", "\r\n")
	for name, content := range map[string]string{
		"Windows":                  "\uFEFF" + strings.TrimSpace(windows),
		"Notepad's Unicode":        utf16(t, unicode.LittleEndian, unicode.UseBOM, windows),
		"the same, big-endian":     utf16(t, unicode.BigEndian, unicode.UseBOM, windows),
		"spaces":                   "  brokerName = b1 \nmessageDelayLevel =\t1s  60s\t2h  \n\nautoCreateTopicEnable : false\t\n",
		"comments":                 "# 延迟级别 ${x}\n! задержка \\users\n" + plain,
		"GBK, ending in backslash": "# \xd1\xd3\xb3\xd9\x95\x5c\n" + plain,
		"a continued line":         strings.Replace(plain, "1m ", "1m \\\n    ", 1),
		"the same, on Windows":     strings.Replace(windows, "1m ", "1m \\\r\n    ", 1),
		"a repeated key":           "brokerName=b0\n" + plain,
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, load(t, Sources{Path: saved(t, content)})) })
	}
}

func TestABadValueNamesItsKeyAndItsPart(t *testing.T) {
	for content, want := range map[string]string{
		"messageDelayLevel=1s 5x 1m":      `broker.conf: invalid messageDelayLevel: level 2 is "5x"`,
		"messageDelayLevel=1s # fast":     `level 2 is "#"`,
		"messageDelayLevel=":              "it has 0 levels",
		"maxMessageSize=4M":               `maxMessageSize: "4M" is not a whole number`,
		"autoCreateTopicEnable=no":        "not true or false",
		"consumerFallbehindThreshold=16G": `consumerFallbehindThreshold: "16G" is not a number of bytes`,
		"brokerName=${name}":              `brokerName: "${name}"`,
		"brokerName＝b":                    "is not plain ASCII",

		utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, "brokerName=b"): "save the file as UTF-8",
	} {
		_, err := Load(Sources{Path: saved(t, content)})
		assert.ErrorContains(t, err, want)
	}
	_, err := Load(Sources{Environment: []string{"TMINUS_FILE_RESERVED_TIME=soon"}})
	assert.ErrorContains(t, err, `TMINUS_FILE_RESERVED_TIME: invalid fileReservedTime: "soon"`)
	_, err = Load(Sources{Flags: []command.Setting{{Name: "brokername", Value: "b"}}})
	assert.ErrorContains(t, err, "the nearest is brokerName")
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	f := load(t, Sources{
		Path:        saved(t, "brokerName=file\nbrokerClusterName=file\ndata=file\nfileReservedTime=1"),
		Environment: []string{"TMINUS_BROKER_NAME=env", "TMINUS_BROKER_CLUSTER_NAME=env", "TMINUS_DATA=", "TMINUS_FILE_RESERVED_TIME=2d"},
		Flags:       []command.Setting{{Name: "brokerName", Value: "flag"}},
	})
	assert.Equal(t, []string{"flag", "env", "file"}, []string{f.BrokerName, f.ClusterName, f.DataDir})
	assert.Contains(t, f.Replicated, command.Setting{Name: "fileReservedTime", Value: "48"})
	for key, want := range map[string]transport.Source{
		"brokerName": transport.SourceFlag, "brokerClusterName": transport.SourceEnvironment,
		"data": transport.SourceFile, "listen": transport.SourceDefault,
	} {
		assert.Equal(t, want, f.given[key].Source, key)
	}
}

func TestANodeWithoutAFileWantsOnlyWhatItWasTold(t *testing.T) {
	assert.Empty(t, load(t, Sources{}).Replicated)
	told := load(t, Sources{Environment: []string{"TMINUS_MESSAGE_DELAY_LEVEL=1s"}})
	assert.Equal(t, []command.Setting{{Name: "messageDelayLevel", Value: "1s"}}, told.Replicated)
}

func TestAKeyWithNoEffectIsReported(t *testing.T) {
	f := load(t, Sources{
		Path:        saved(t, "flushDelayOffsetInterval=1\nmessagedelaylevel=1s\nfileReserveTime=1\nlitePullMessageEnable=true\n"),
		Environment: []string{"TMINUS_BROKERNAME=b", "TMINUS_SERVER=a:1", "TMINUS_PORT=tcp://a:1"},
	})
	assert.Equal(t, command.DefaultSettings(), f.Replicated)
	assert.Equal(t, []string{"flushDelayOffsetInterval has no meaning here: offsets are durable at commit"}, f.Unused)
	assert.Equal(t, []string{
		`the variable "TMINUS_BROKERNAME" sets nothing; did you mean TMINUS_BROKER_NAME?`,
		`"messagedelaylevel" is not a setting of tminus; the nearest is messageDelayLevel`,
		`"fileReserveTime" is not a setting of tminus; the nearest is fileReservedTime`,
		`"litePullMessageEnable" is not a setting of tminus`,
	}, f.Unknown)
}

// The fixtures have the keys of each kind of deployment that RocketMQ has examples for.
func TestEveryKeyOfRocketMQsDeploymentsIsUsedOrExplained(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.conf")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		f := load(t, Sources{Path: path})
		assert.Empty(t, f.Unknown, path)
		assert.Equal(t, "orders-1", f.BrokerName, path)
	}
}

func TestOnlyASettingOfTheClusterChangesLive(t *testing.T) {
	assert.NoError(t, CheckLive("fileReservedTime"))
	assert.ErrorContains(t, CheckLive("maxMessageSize"), "restart them in turn")
	assert.ErrorContains(t, CheckLive("flushDiskType"), "synced on a majority")
	assert.ErrorContains(t, CheckLive("messageDelayLevels"), "the nearest is messageDelayLevel")
}

func TestTheManualHasEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	require.NoError(t, err)
	for _, key := range keys() {
		assert.True(t, regexp.MustCompile("(?m)^\\| `"+key+"` \\|").Match(manual), key)
	}
}
