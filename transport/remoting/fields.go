package remoting

import (
	"encoding/binary"
	"iter"

	"github.com/tminusmq/tminus/transport/internal/wire"
)

// fields are a frame's named values, laid out as in the binary header form
// whichever form they came in. That spares each frame a map.
type fields []byte

func appendField[N, V ~string | ~[]byte](f fields, name N, value V) fields {
	f = append(binary.BigEndian.AppendUint16(f, uint16(len(name))), name...)
	return append(binary.BigEndian.AppendUint32(f, uint32(len(value))), value...)
}

// wellFormed reports whether every length in f is true. The rest relies on that.
func (f fields) wellFormed() bool {
	c := wire.Cursor{Rest: f}
	for len(c.Rest) > 0 {
		c.Take(int(c.Int16()))
		c.Take(int(c.Int32()))
	}
	return !c.Short
}

// all yields the names and values, which share one copy of f.
func (f fields) all() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for text, at := string(f), 0; at < len(f); {
			nameEnd := at + 2 + int(binary.BigEndian.Uint16(f[at:]))
			valueEnd := nameEnd + 4 + int(binary.BigEndian.Uint32(f[nameEnd:]))
			if !yield(text[at+2:nameEnd], text[nameEnd+4:valueEnd]) {
				return
			}
			at = valueEnd
		}
	}
}
