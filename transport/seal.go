package transport

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"errors"
)

// SealUsers encrypts users with the secret of the admin who sends
// them, so that no secret crosses a network in the clear, even without TLS. For a
// broker that is open, the key is the empty secret, which hides nothing.
func SealUsers(key Secret, users ...User) []byte {
	return seal(key, users)
}

// UnsealUsers undoes [SealUsers].
func UnsealUsers(key Secret, sealed []byte) ([]User, error) {
	return unseal[[]User](key, sealed, "the users are")
}

// SealWebhook is [SealUsers] for a webhook.
func SealWebhook(key Secret, webhook Webhook) []byte { return seal(key, webhook) }

// UnsealWebhook undoes [SealWebhook].
func UnsealWebhook(key Secret, sealed []byte) (Webhook, error) {
	return unseal[Webhook](key, sealed, "the webhook is")
}

func seal[T []User | Webhook](key Secret, value T) []byte {
	plain, _ := json.Marshal(value) // JSON can express any of these
	return sealer(key).Seal(nil, nil, plain, nil)
}

func unseal[T []User | Webhook](key Secret, sealed []byte, subject string) (value T, _ error) {
	plain, err := sealer(key).Open(nil, nil, sealed, nil)
	if err != nil {
		return value, errors.New(subject + " not sealed with the caller's secret")
	}
	err = json.Unmarshal(plain, &value)
	return value, err
}

// sealer has no errors to report: they are all about sizes, which are fixed here.
func sealer(secret Secret) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "tminus users", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
