package config

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/magiconair/properties"
	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tminusmq/tminus/fsm/command"
)

func readPairs(path string) ([]command.Setting, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pairs, err := Pairs(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return pairs, nil
}

// Pairs returns the keys and values of a properties file, in order. It is UTF-8,
// unless a byte-order mark says UTF-16. Its comments may be in any encoding.
func Pairs(content []byte) ([]command.Setting, error) {
	content, _, err := transform.Bytes(encodings.BOMOverride(encodings.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The library would end a line that is continued before a CRLF.
	loaded, err := loader.LoadBytes(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, err
	}
	var pairs []command.Setting
	for _, key := range loaded.Keys() {
		// Ignoring such a key could leave a whole file without effect.
		if strings.ContainsFunc(key, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) }) {
			return nil, fmt.Errorf("the key %+.40q is not plain ASCII; retype its line, and save the file as UTF-8", key)
		}
		pairs = append(pairs, command.Setting{Name: key, Value: strings.TrimSpace(loaded.GetString(key, ""))})
	}
	return pairs, nil
}
