package store

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Progress is written with every batch, so the index always says which entries
// and which part of the commit log it covers.
type Progress struct {
	Applied      uint64
	LogStart     int64 // the sweep has passed all before it
	LogEnd       int64
	Now          int64 // the log's time, which never decreases
	PendingBytes int64
	LastTopicID  TopicID
}

func (p *Progress) Code(c *codec.Codec) {
	codec.Int(c, &p.Applied)
	codec.Int(c, &p.LogStart)
	codec.Int(c, &p.LogEnd)
	codec.Int(c, &p.Now)
	codec.Int(c, &p.PendingBytes)
	codec.Int(c, &p.LastTopicID)
}

// VersionState is the part of the progress that can gain fields.
type VersionState struct {
	ActiveVersion command.Version
	Hash          uint64
	ReleasesHeld  bool
}

func (v *VersionState) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &v.ActiveVersion)
		codec.IntField(f, 2, &v.Hash)
		codec.BoolField(f, 3, &v.ReleasesHeld)
	})
}

// ReadProgress returns what an index covers.
func ReadProgress(index Reader) (Progress, error) {
	p := Progress{LastTopicID: LastSystemTopicID}
	_, err := Get(index, NewKey(SpaceProgress), p.Code)
	return p, err
}
