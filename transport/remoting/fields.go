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

// cutField returns the first name and value of some fields, and the rest.
func cutField[T ~string | ~[]byte](f T) (name, value, rest T) {
	nameEnd := 2 + int(f[0])<<8 + int(f[1])
	size, tail := f[nameEnd:nameEnd+4], f[nameEnd+4:]
	valueBytes := int(size[0])<<24 + int(size[1])<<16 + int(size[2])<<8 + int(size[3])
	return f[2:nameEnd], tail[:valueBytes], tail[valueBytes:]
}

// all yields the names and values, which share one copy of f.
func (f fields) all() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := string(f); rest != ""; {
			var name, value string
			if name, value, rest = cutField(rest); !yield(name, value) {
				return
			}
		}
	}
}
