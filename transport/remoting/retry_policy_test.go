package remoting

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMqadminsRetryPolicies(t *testing.T) {
	parse := func(text string) (p RetryPolicy) {
		require.NoError(t, json.Unmarshal([]byte(text), &p))
		return p
	}
	for text, want := range map[string]string{
		`{"type":"CUSTOMIZED"}`: "",
		`{"type":"CUSTOMIZED","customizedRetryPolicy":{"next":[1000,5000]}}`:                          "1s,5s",
		`{"type":"EXPONENTIAL","exponentialRetryPolicy":{"initial":1000,"max":10000,"multiplier":3}}`: "1s,3s,9s,10s",
		`{"type":"EXPONENTIAL","exponentialRetryPolicy":{"max":20000}}`:                               "5s,10s,20s",
	} {
		b, err := parse(text).Backoff()
		require.NoError(t, err, text)
		assert.Equal(t, want, b.String())
		again, err := RetryPolicyOf(b).Backoff()
		require.NoError(t, err)
		assert.Equal(t, b, again)
	}
	for text, cause := range map[string]string{
		`{"type":"LINEAR"}`: "neither",
		`{"customizedRetryPolicy":{"next":[18446744074710]}}`: "from 1ms to 12h",
	} {
		_, err := parse(text).Backoff()
		assert.ErrorContains(t, err, cause, text)
	}
}
