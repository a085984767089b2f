package fsm

import (
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// ImportMarks says how much a topic has had of each log that was imported into it.
func (v *View) ImportMarks(topic string) ([]transport.ImportMark, error) {
	return read(v, func(st *store.ReadState) ([]transport.ImportMark, error) { return messages.ImportMarks(st, topic) })
}
