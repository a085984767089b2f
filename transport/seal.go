package transport

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"errors"
)

// SealUsers encrypts users with the secret of the admin who sends or asks for
// them, so that no secret crosses a network in the clear, even without TLS. For a
// broker that is open, the key is the empty secret, which hides nothing.
func SealUsers(key Secret, users ...User) []byte {
	plain, _ := json.Marshal(users) // JSON can express any user
	return sealer(key).Seal(nil, nil, plain, nil)
}

// UnsealUsers undoes [SealUsers].
func UnsealUsers(key Secret, sealed []byte) (users []User, err error) {
	plain, err := sealer(key).Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errors.New("the users are not sealed with the caller's secret")
	}
	err = json.Unmarshal(plain, &users)
	return users, err
}

// sealer has no errors to report: they are all about sizes, which are fixed here.
func sealer(secret Secret) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "tminus users", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
