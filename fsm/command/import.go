package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Import applies a [transport.ImportBatch], whose fields these are. It stores the
// messages, moves the groups and notes how far it got in one step.
type Import struct {
	Queue            QueueID
	Log              string
	From, Until      int64
	LastStoredMillis int64
	Entries          []ImportEntry
	Groups           []transport.GroupOffset
}

// ImportEntry is one record of an [Import].
type ImportEntry struct {
	Offset      int64
	Kind        transport.ImportKind
	Fingerprint string
	Send        Send   // of one message, if the kind has one
	Recall      Recall // of a [transport.ImportRecall]
}

// Recall names the messages that have a unique key, and a due time in a range.
type Recall struct {
	UniqueKey                string
	AfterMillis, UntilMillis int64
}

func (*Import) kind() kind     { return kindImport }
func (*Import) since() Version { return Version2 }

func (i *Import) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &i.Queue.Topic)
		codec.IntField(f, 2, &i.Queue.ID)
		codec.TextField(f, 3, &i.Log)
		codec.IntField(f, 4, &i.From)
		codec.IntField(f, 5, &i.Until)
		codec.IntField(f, 6, &i.LastStoredMillis)
		codec.MessagesField(f, 7, &i.Entries, codeImportEntry)
		codec.MessagesField(f, 8, &i.Groups, CodeGroupOffset)
	})
}

func codeImportEntry(f *codec.Fields, e *ImportEntry) {
	codec.IntField(f, 1, &e.Offset)
	codec.IntField(f, 2, &e.Kind)
	codec.TextField(f, 3, &e.Fingerprint)
	codec.PositionalField(f, 4, e.Send.Code)
	codec.TextField(f, 5, &e.Recall.UniqueKey)
	codec.IntField(f, 6, &e.Recall.AfterMillis)
	codec.IntField(f, 7, &e.Recall.UntilMillis)
}

// CodeGroupOffset describes the fields of g.
func CodeGroupOffset(f *codec.Fields, g *transport.GroupOffset) {
	codec.TextField(f, 1, &g.Group)
	codec.IntField(f, 2, &g.Offset)
}
