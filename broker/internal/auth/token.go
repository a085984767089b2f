package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Token returns what stands for the user's secret in a browser, until a time.
//
// It is signed with that secret and stored nowhere. So every node takes it, even one
// without a leader, and it ends when the user goes or gets another secret. Its hash
// is not that of a [transport.Signature], so it can sign no request.
func (u *User) Token(expires time.Time) string { return u.token(u.Name, expires.Unix()) }

// token works for a nil user too.
func (u *User) token(name string, expiresUnix int64) string {
	claim := fmt.Sprintf("%s:%d", name, expiresUnix)
	mac := hmac.New(sha256.New, []byte(u.secret()))
	mac.Write([]byte("tminus console token " + claim))
	return claim + ":" + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// AuthenticateToken is [Guard.Authenticate] for a [User.Token]. It is throttled alike,
// since anyone can make the token of a guessed secret.
func (g *Guard) AuthenticateToken(ctx context.Context, token string, now time.Time) (*User, error) {
	name, rest, _ := strings.Cut(token, ":")
	expires, _, _ := strings.Cut(rest, ":")
	expiresUnix, err := strconv.ParseInt(expires, 10, 64)
	if err != nil || now.Unix() >= expiresUnix {
		return nil, errStranger
	}
	return g.authenticate(ctx, func() *User {
		user := g.User(name)
		if !hmac.Equal([]byte(token), []byte(user.token(name, expiresUnix))) {
			return nil
		}
		return user
	})
}
