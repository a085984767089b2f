package remoting

import (
	"bytes"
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
	signed.fields = appendField(signed.fields, signatureField, base64.StdEncoding.EncodeToString(signed.Signature().Digest(c.Secret)))
	return &signed
}

// Signature returns what f claims. Nothing has checked it yet.
//
// It covers the fields' values and the body. It covers neither the request's code nor the
// fields' names nor a time, so only TLS keeps one who sees a request from using it again.
func (f *Frame) Signature() (s transport.Signature) {
	if !bytes.Contains(f.fields, []byte(userField)) {
		return s // spares most requests the rest
	}
	signed := make([]field, 0, 16)
	for name, value := range f.fields.all() {
		if name == signatureField {
			s.MAC, _ = base64.StdEncoding.DecodeString(value) // what is left of a bad one matches no secret
			continue
		}
		if name == uniqueKeyQueryField && f.Code == RequestQueryByKey && f.version <= javaVersion493 {
			continue
		}
		if name == userField {
			s.User = value
		}
		signed = append(signed, field{name, value})
	}
	// Java signs a map, but its binary header can carry a field twice. The last
	// one counts, as it does when the header is decoded.
	slices.Reverse(signed)
	slices.SortStableFunc(signed, func(a, b field) int { return strings.Compare(a.name, b.name) })
	s.Text, s.Body = make([]byte, 0, len(f.fields)), f.Body
	for _, each := range slices.CompactFunc(signed, func(a, b field) bool { return a.name == b.name }) {
		s.Text = append(s.Text, each.value...)
	}
	return s
}
