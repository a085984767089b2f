package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/compose"
)

func readBodies(t *testing.T, input string, parse lineParser) (bodies []string, err error) {
	err = readLines(strings.NewReader(input), compose.Envelope{}, parse).each(t.Context(), func(m outgoing) {
		bodies = append(bodies, string(m.body))
	})
	return bodies, err
}

func TestLinesAreReadAsEditorsSaveThem(t *testing.T) {
	for name, input := range map[string]string{
		"no last line end": "a\né",
		"blank lines":      "\na\n \n\né\n\n",
		"Windows":          "\ufeffa\r\né\r\n",
		"UTF-16":           "\xff\xfea\x00\r\x00\n\x00\xe9\x00",
	} {
		bodies, err := readBodies(t, input, parsePlainLine)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"a", "é"}, bodies, name)
	}
}

func TestJSONBodies(t *testing.T) {
	bodies, err := readBodies(t, `{"body":"a\nb"}
{"body":{"total":12345678901234567890}}
{"bodyBase64":"/wA=","body":null}
{"body":"x","offsetId":"7F","topic":"old","queue":3}`, compose.ParseJSON)
	require.NoError(t, err)
	assert.Equal(t, []string{"a\nb", `{"total":12345678901234567890}`, "\xff\x00", "x"}, bodies)
}

func TestAJSONLineOverridesTheFlags(t *testing.T) {
	flags := compose.Envelope{Tag: "flag", Level: new(3), Properties: map[string]compose.Scalar{"a": "1", "b": "1"}}
	_, got, err := compose.ParseJSON([]byte(`{"body":"x","after":"1s","at":null,"properties":{"b":2.50,"c":true,"d":null}}`), flags)
	require.NoError(t, err)
	assert.Equal(t, compose.Envelope{Tag: "flag", After: "1s", Properties: map[string]compose.Scalar{"a": "1", "b": "2.50", "c": "true"}}, got)
}

func TestABadJSONLineEndsTheInputAndIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"body":"x","delay":"5s"}`:                 `the field "delay" is unknown`,
		`{"body":"x","level":"2"}`:                  `"level" cannot be this JSON string`,
		`{"body":"x","level":2,"after":"1s"}`:       "only one of",
		`{"body":"x","after":"soon"}`:               "is not a duration",
		`{"body":"x","after":""}`:                   `"after" is empty`,
		`{"body":"x","at":""}`:                      `"at" is empty`,
		`{"body":"x","at":"","level":2}`:            `"at" is empty`,
		`{"body":"x","replace":""}`:                 `"replace" is empty`,
		`{"body":"x","orderKey":""}`:                `"orderKey" is empty`,
		`{"body":"x","idempotencyKey":""}`:          `"idempotencyKey" is empty`,
		`{"body":"x","at":1798600000}`:              `"at" cannot be this JSON number`,
		`{"body":"x","due":"2030-01-01T00:00:00Z"}`: `give a time as "at"`,
		`{"body":"x","topic":"other"}`:              "cannot choose",
		`{"body":"x","properties":{"a":[]}}`:        "must be a string",
		`{"body":"x","bodyBase64":"eA=="}`:          "either",
		`{"bodyBase64":"?"}`:                        "base64",
		`{"tag":"a"}`:                               "either",
		`{"body":"x"}{"body":"y"}`:                  "one whole JSON object",
		`[{"body":"x"}]`:                            "one whole JSON object",
		"{\"body\":\"caf\xe9\"}":                    "not UTF-8",
	} {
		bodies, err := readBodies(t, "{\"body\":\"first\"}\n\n"+line+"\n{\"body\":\"last\"}", compose.ParseJSON)
		assert.Equal(t, []string{"first"}, bodies, line)
		require.ErrorContains(t, err, "line 3: ", line)
		assert.ErrorContains(t, err, want, line)
	}
}
