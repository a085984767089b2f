package transport

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tminusmq/tminus/internal/textfile"
)

// Secret is what a user signs requests with: RocketMQ's secret key. Package fmt
// prints stars in its place.
type Secret string

// Format implements [fmt.Formatter].
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, "******") }

// DenialPrefix tells a denial from the other reasons for [ReplyNoPermission],
// such as a group that is switched off.
const DenialPrefix = "access denied: "

// Denyf returns the error for a caller who is not known, or lacks a right.
func Denyf(format string, args ...any) error {
	return Errorf(ReplyNoPermission, DenialPrefix+format, args...)
}

// IsDenial reports whether err stems from [Denyf], on either side of a connection.
func IsDenial(err error) bool {
	reply, ok := errors.AsType[*ReplyError](err)
	return ok && reply.Code == ReplyNoPermission && strings.HasPrefix(reply.Remark, DenialPrefix)
}

// LoadSecret reads a secret that is alone in a file, less any space around it.
// Its errors leave the path out, in case a secret was given in its place.
func LoadSecret(path string) (Secret, error) {
	text, err := textfile.Read(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s the secret's file: %w", failure.Op, failure.Err)
	}
	if err != nil {
		return "", err
	}
	secret := Secret(strings.TrimSpace(string(text)))
	return secret, secret.check()
}
