package remoting

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// The fields that RocketMQ's ACL adds to a request.
const (
	userField      = "AccessKey"
	signatureField = "Signature"
)

// Java up to 4.9.3 adds a field to a query by key that it does not sign. tminus
// never reads that field, so whoever forges it changes nothing.
const (
	uniqueKeyQueryField = "_UNIQUE_KEY_QUERY"
	javaVersion493      = 399
)

// Credentials say who makes a request. The zero value is nobody.
type Credentials struct {
	User   string // RocketMQ's access key
	Secret transport.Secret
}

// Sign returns a copy of a request that has no signature yet, signed as stock clients sign.
func (c Credentials) Sign(request *Frame) *Frame {
	const room = 64 // for the two names, their lengths and the signature
	signed := *request
	signed.fields = append(make(fields, 0, len(request.fields)+len(c.User)+room), request.fields...)
	signed.fields = appendField(signed.fields, userField, c.User)
	signed.fields = appendField(signed.fields, signatureField, signed.Signature().digest(c.Secret))
	return &signed
}

// Signature is a request's claim to come from a user.
type Signature struct {
	User string // empty if the request is not signed

	claimed string
	fields  []field // by name, without the signature's own
	body    []byte
}

// Signature returns what f claims. Nothing has checked it yet.
func (f *Frame) Signature() Signature {
	s := Signature{fields: make([]field, 0, 16), body: f.Body}
	for name, value := range f.fields.all() {
		if name == signatureField {
			s.claimed = value
			continue
		}
		if name == uniqueKeyQueryField && f.Code == RequestQueryByKey && f.version <= javaVersion493 {
			continue
		}
		if name == userField {
			s.User = value
		}
		s.fields = append(s.fields, field{name, value})
	}
	// Java signs a map, but its binary header can carry a field twice. The last
	// one counts, as it does when the header is decoded.
	slices.Reverse(s.fields)
	slices.SortStableFunc(s.fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	s.fields = slices.CompactFunc(s.fields, func(a, b field) bool { return a.name == b.name })
	return s
}

// MadeWith reports whether the request was signed with a secret.
func (s Signature) MadeWith(secret transport.Secret) bool {
	return hmac.Equal([]byte(s.claimed), s.digest(secret))
}

// digest covers the fields' values and the body, end to end. It covers neither
// the request's code nor the fields' names nor a time, so only TLS keeps one who
// sees a request from using it again.
func (s Signature) digest(secret transport.Secret) []byte {
	values := make([]byte, 0, 512)
	for _, f := range s.fields {
		values = append(values, f.value...)
	}
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write(values)
	mac.Write(s.body)
	return base64.StdEncoding.AppendEncode(nil, mac.Sum(values[:0]))
}
