package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// code is what a script can rely on in a failure. The message may change.
type code string

const (
	codeInvalid      code = "invalid"
	codeNoLogin      code = "unauthorized"
	codeForbidden    code = "forbidden"
	codeNotFound     code = "not_found"
	codeTooLate      code = "too_late"
	codeCancelled    code = "cancelled"
	codeStaleReceipt code = "stale_receipt"
	codeUnavailable  code = "unavailable"
	codeUnknown      code = "unknown" // the only one after which something may have changed
	codeRefused      code = "refused"
)

// failure is the reply to a request that did not succeed.
type failure struct {
	status  int
	Code    code   `json:"code"`
	Message string `json:"message"`
	Reason  string `json:"reason"` // the cause alone, for someone who knows what was asked
}

func (f *failure) Error() string { return f.Message }

func refusal(status int, c code, format string, args ...any) *failure {
	message := fmt.Sprintf(format, args...)
	return &failure{status, c, message, message}
}

func invalid(format string, args ...any) error {
	return refusal(http.StatusBadRequest, codeInvalid, format, args...)
}

// describe says in err, if there is one, what was being done.
func describe(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// causes lists the outcomes and causes of a failure. The first that matches counts.
var causes = []struct {
	err    error
	status int
	code   code
}{
	{outcome.ErrUnknown, http.StatusGatewayTimeout, codeUnknown},
	{outcome.ErrInvalid, http.StatusBadRequest, codeInvalid},
	{outcome.ErrNotFound, http.StatusNotFound, codeNotFound},
	{outcome.ErrTooLate, http.StatusConflict, codeTooLate},
	{outcome.ErrCancelled, http.StatusConflict, codeCancelled},
	{outcome.ErrUnavailable, http.StatusServiceUnavailable, codeUnavailable},
	{context.DeadlineExceeded, http.StatusServiceUnavailable, codeUnavailable},
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	// A change that one Raft group denied may have been made by another.
	if transport.IsDenial(err) && !errors.Is(err, outcome.ErrUnknown) {
		return &failure{http.StatusForbidden, codeForbidden, err.Error(), reasonOf(err)}
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return &failure{cause.status, cause.code, err.Error(), reasonOf(err)}
		}
	}
	return &failure{http.StatusUnprocessableEntity, codeRefused, err.Error(), reasonOf(err)}
}

// reasonOf leaves out of an error's text what was being done, its outcome and its reply code.
func reasonOf(err error) string {
	if reply, ok := errors.AsType[*transport.ReplyError](err); ok {
		return strings.TrimPrefix(reply.Remark, transport.DenialPrefix)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no leader answered in time"
	}
	text := err.Error()
	for _, prefix := range []error{outcome.ErrRefused, outcome.ErrUnknown, outcome.ErrTooLate} {
		parts := strings.Split(text, prefix.Error()+": ")
		text = parts[len(parts)-1]
	}
	return text
}

// askForLogin answers a request that has no good credentials.
func askForLogin(w http.ResponseWriter, r *http.Request) {
	if !isFromConsole(r) { // which has a login page, that the browser's own prompt would cover
		w.Header().Set("WWW-Authenticate", `Basic realm="tminus", charset="UTF-8"`)
	}
	fail(w, refusal(http.StatusUnauthorized, codeNoLogin, "log in with a user's name and secret, by HTTP's Basic scheme"))
}

// forbid answers a user who lacks a right.
func forbid(w http.ResponseWriter, denial error) {
	fail(w, refusal(http.StatusForbidden, codeForbidden, "%v", denial))
}

// busy answers a request that the node has no room for, and has done nothing about.
func busy(w http.ResponseWriter, cause error) {
	fail(w, refusal(http.StatusServiceUnavailable, codeUnavailable, "%v", cause))
}

func fail(w http.ResponseWriter, err error) {
	f := failureOf(err)
	respond(w, f.status, f)
}
