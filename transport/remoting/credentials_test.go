package remoting

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport"
)

var alice = Credentials{User: "alice", Secret: "12345678"}

func TestASignatureIsRocketMQs(t *testing.T) {
	request := NewRequest(RequestMaxOffset, &QueueHeader{Topic: "orders", QueueID: 3}, []byte("body"))
	signature := alice.Sign(request).Signature()
	// printf alice3ordersbody | openssl dgst -sha1 -hmac 12345678 -binary | base64
	assert.Equal(t, "dB4jAmi03HVOxhyc5L9bUwfJD6U=", base64.StdEncoding.EncodeToString(signature.MAC))
	assert.Equal(t, "alice", signature.User)
	assert.True(t, signature.MadeWith(alice.Secret))
	assert.False(t, signature.MadeWith("12345679"))
	assert.Empty(t, request.Signature().User, "the original is unchanged, and can be sent again")
}

func TestASignatureCoversWhatIsDecoded(t *testing.T) {
	signed := alice.Sign(NewRequest(RequestDeleteTopic, &TopicHeader{Topic: "mine"}, []byte("body")))
	holds := func(change func(*Frame)) bool {
		f := *signed
		change(&f)
		return f.Signature().MadeWith(alice.Secret)
	}
	add := func(name, value string) func(*Frame) {
		return func(f *Frame) { f.fields = appendField(f.fields[:len(f.fields):len(f.fields)], name, value) }
	}
	assert.True(t, holds(add("topic", "mine")), "a field that is there twice")
	assert.False(t, holds(add("topic", "yours")))
	assert.False(t, holds(add(userField, "admin")))
	assert.False(t, holds(add("queueId", "1")))
	assert.False(t, holds(func(f *Frame) { f.Body = []byte("other") }))
}

func TestASecretIsNotPrinted(t *testing.T) {
	user := transport.User{Name: alice.User, Secret: alice.Secret}
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %s", alice, Dialer{Credentials: alice}, user, user.Secret), string(alice.Secret))
}
