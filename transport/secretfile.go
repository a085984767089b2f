package transport

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tminusmq/tminus/internal/textfile"
)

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
