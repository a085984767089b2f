package http

import (
	"net/http"
	"strings"
	"time"

	"github.com/tminusmq/tminus/transport"
)

const (
	loginPath       = "/api/login"
	cookieName      = "tminus_session"
	sessionLifetime = 12 * time.Hour

	// consoleHeader is on each request that the console's scripts make.
	consoleHeader = "Tminus-Console"
)

func isFromConsole(r *http.Request) bool { return r.Header.Get(consoleHeader) != "" }

// session says who is calling.
type session struct {
	User   string           `json:"user,omitempty"` // empty if the broker is open
	Rights transport.Rights `json:"rights"`
}

func (r *request) session() (session, error) {
	name := signatureOf(r.Request).User
	if name == "" {
		return session{Rights: transport.Rights{Admin: true}}, nil
	}
	user := r.server.Guard.User(name)
	if user == nil { // since a moment ago
		return session{User: name}, nil
	}
	return session{name, user.Rights}, nil
}

// logIn gives a cookie to a caller who has passed the login by name and secret.
func (r *request) logIn() (session, error) {
	signature := signatureOf(r.Request)
	if user, _ := r.server.Guard.Verify(signature); user != nil {
		r.setCookie(user.Token(time.Now().Add(sessionLifetime)), int(sessionLifetime.Seconds()))
	}
	return r.session()
}

func (r *request) logOut() (struct{}, error) {
	r.setCookie("", -1)
	return struct{}{}, nil
}

// setCookie gives no path, so the browser takes that of the API, under a proxy's prefix too.
func (r *request) setCookie(value string, maxAgeSeconds int) {
	cookie := http.Cookie{
		Name: cookieName, Value: value, MaxAge: maxAgeSeconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"), // a proxy may have ended TLS
	}
	r.replyHeader.Add("Set-Cookie", cookie.String())
}
