package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// timeLayout is how people are shown a time: to the millisecond, with its zone.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// isTerminalControl reports whether r can move the cursor, start an escape
// sequence or reorder the text around it.
func isTerminalControl(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable returns untrusted text as one line that a terminal shows
// and does not obey. Whatever else it holds is written as a Go escape.
func printable(text string) string {
	var line strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isTerminalControl(r) || r == utf8.RuneError && size == 1 {
			line.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			line.WriteString(text[:size])
		}
		text = text[size:]
	}
	return line.String()
}

// writeJSON writes value as one line of JSON that is also safe on a terminal.
func writeJSON[T any](w io.Writer, value T) error {
	var encoded, line strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder leaves DEL, the C1 controls and the marks of direction alone.
	for _, r := range encoded.String() {
		if r != '\n' && isTerminalControl(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, line.String())
	return err
}
