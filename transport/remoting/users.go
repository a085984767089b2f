package remoting

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"

	"github.com/tminusmq/tminus/transport"
)

// WatchGroup is the group that a consumer names if it has none. Its pulls need only
// the right to read the topic, as long as they commit no offset.
const WatchGroup = "tminus-watch"

// UserHeader heads [RequestDeleteUser].
type UserHeader struct {
	Name string
}

func (h *UserHeader) bind(b *binder) { bindText(b, "name", &h.Name, required) }

// UserList answers [RequestUsers].
type UserList struct {
	Users []transport.User `json:"users"` // by name, without their secrets
	// Open says that the broker asks nobody who they are.
	Open bool `json:"open"`
}

// SealUsers encrypts users with the secret of the admin who sends or asks for
// them, so that no secret crosses a network in the clear, even without TLS. For a
// broker that is open, the key is the empty secret, which hides nothing.
func SealUsers(key transport.Secret, users ...transport.User) []byte {
	return sealer(key).Seal(nil, nil, EncodeBody(users), nil)
}

// UnsealUsers undoes [SealUsers].
func UnsealUsers(key transport.Secret, sealed []byte) (users []transport.User, err error) {
	plain, err := sealer(key).Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errors.New("the users are not sealed with the caller's secret")
	}
	err = (&Frame{Body: plain}).DecodeBody(&users)
	return users, err
}

// sealer has no errors to report: they are all about sizes, which are fixed here.
func sealer(secret transport.Secret) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "tminus users", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
