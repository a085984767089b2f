package transport

import (
	"crypto/hmac"
	"crypto/sha1"
)

// Signature is a request's claim to come from a user. Each of RocketMQ's protocols signs
// with HMAC-SHA1, and they differ only in what they sign.
type Signature struct {
	User string // empty if the request is not signed
	MAC  []byte

	// Text and Body, end to end, are what was signed.
	Text, Body []byte
}

// Digest returns what MAC must be if the user has a secret.
func (s Signature) Digest(secret Secret) []byte {
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write(s.Text)
	mac.Write(s.Body)
	return mac.Sum(nil)
}

// MadeWith reports whether the request was signed with a secret.
func (s Signature) MadeWith(secret Secret) bool { return hmac.Equal(s.MAC, s.Digest(secret)) }
