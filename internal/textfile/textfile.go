// Package textfile reads the small files that people write: secrets, keys and certificates.
package textfile

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is far above any bundle of certificates. It ends the reading of a device.
const maxBytes = 16 << 20

// Read returns a file's text. One that starts with a byte-order mark, as Windows
// saves them, is turned into UTF-8 without the mark.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return io.ReadAll(transform.NewReader(io.LimitReader(file, maxBytes), unicode.BOMOverride(transform.Nop)))
}
