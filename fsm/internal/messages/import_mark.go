package messages

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// These bound a mark's size. Past the last run, a group repeats messages and skips none.
const (
	maxAlignedRuns = 256
	maxOmitted     = 100
)

// importMark is what a topic remembers of one log, until the topic is deleted.
type importMark struct {
	transport.ImportMark

	// From the offset base on, the queue holds these runs of the log with nothing
	// between them. No group is moved past their end, where it could skip a message
	// that the other broker never gave it.
	base int64
	runs []alignedRun
}

type alignedRun struct {
	from, length int64 // in the log's offsets
}

func importMarkKey(topic store.TopicID, log string) store.Key {
	return store.WordKey(store.SpaceImportMark, topic, log)
}

func (m *importMark) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &m.Log)
		codec.IntField(f, 2, &m.Queue)
		codec.IntField(f, 3, &m.First)
		codec.IntField(f, 4, &m.Next)
		codec.IntField(f, 5, &m.LastStoredMillis)
		codec.MessagesField(f, 6, &m.Groups, command.CodeGroupOffset)
		codec.IntField(f, 7, &m.base)
		codec.MessagesField(f, 8, &m.runs, func(f *codec.Fields, r *alignedRun) {
			codec.IntField(f, 1, &r.from)
			codec.IntField(f, 2, &r.length)
		})
		codec.IntsField(f, 9, &m.Omitted)
	})
}

// translate returns the queue's offset for a group that has consumed the log up to an offset.
func (m *importMark) translate(offset int64) int64 {
	translated := m.base
	for _, r := range m.runs {
		translated += min(max(offset-r.from, 0), r.length)
	}
	return translated
}

// align notes that the log's record at an offset enters the queue at another.
func (m *importMark) align(offset, queueOffset int64) {
	switch last := len(m.runs) - 1; {
	case m.translate(offset) != queueOffset:
	case last >= 0 && m.runs[last].from+m.runs[last].length == offset:
		m.runs[last].length++
	case len(m.runs) < maxAlignedRuns:
		m.runs = append(m.runs, alignedRun{offset, 1})
	}
}

func (m *importMark) omit(offset int64) {
	if len(m.Omitted) < maxOmitted {
		m.Omitted = append(m.Omitted, offset)
	}
}

// noteGroup records a group's offset, and returns the one before, if there was one.
func (m *importMark) noteGroup(g transport.GroupOffset) (before int64, known bool) {
	for i, old := range m.Groups {
		if old.Group == g.Group {
			m.Groups[i] = g
			return old.Offset, true
		}
	}
	m.Groups = append(m.Groups, g)
	return 0, false
}

// ImportMarks returns a topic's marks.
func ImportMarks(s *store.ReadState, topic string) (marks []transport.ImportMark, err error) {
	t, err := s.LiveTopic(topic)
	if err != nil {
		return nil, err
	}
	err = store.Scan(s.Index, store.Prefixed(store.TopicPrefix(store.SpaceImportMark, t.ID)), func(_ store.Key, value []byte) (bool, error) {
		var mark importMark
		err := codec.Decode(value, mark.Code)
		marks = append(marks, mark.ImportMark)
		return true, err
	})
	return marks, err
}

// ForgetImportsOf lets a new topic of the same name be imported afresh.
func (b *Batch) ForgetImportsOf(t *store.Topic) {
	b.DeleteAll(store.Prefixed(store.TopicPrefix(store.SpaceImportMark, t.ID)))
	b.DeleteAll(store.Prefixed(store.TopicPrefix(store.SpaceImportArrivals, t.ID)))
}
