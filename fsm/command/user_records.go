package command

import (
	"bytes"
	"cmp"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// UserStamp orders the changes that several Raft groups have made under one user's name.
// Its times are [Access.ChangedAt] as of each change. Version 1 stamped nothing.
type UserStamp struct {
	// Since is when the user was added or removed. It counts before ChangedAt, so that
	// a group that has missed a removal cannot undo it by changing the user.
	Since     int64
	ChangedAt int64
	Removed   bool
}

func (s *UserStamp) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &s.Since)
		codec.IntField(f, 2, &s.ChangedAt)
		codec.BoolField(f, 3, &s.Removed)
	})
}

// UserRecord is the last that a Raft group knows of a name: a user, or that it was removed.
type UserRecord struct {
	User  transport.User // only the name, if it was removed
	Stamp UserStamp
}

// after orders any two records of a name, so that all groups settle on the same one.
func (r UserRecord) after(other UserRecord) bool {
	if order := cmp.Or(cmp.Compare(r.Stamp.Since, other.Stamp.Since), cmp.Compare(r.Stamp.ChangedAt, other.Stamp.ChangedAt)); order != 0 {
		return order > 0
	}
	if r.Stamp.Removed != other.Stamp.Removed {
		return r.Stamp.Removed
	}
	return bytes.Compare(codec.Append(nil, UserValue(&r.User)), codec.Append(nil, UserValue(&other.User))) > 0
}

// AdoptUsers takes over another Raft group's lock, and those of its records that are news.
// Groups that adopt from each other, in any order, end up with the same users.
type AdoptUsers struct {
	From    Access
	Records []UserRecord
}

func (*AdoptUsers) kind() kind     { return kindAdoptUsers }
func (*AdoptUsers) since() Version { return Version2 }

func (a *AdoptUsers) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.PositionalField(f, 1, a.From.Code)
		codec.MessagesField(f, 2, &a.Records, func(f *codec.Fields, r *UserRecord) {
			codec.PositionalField(f, 1, UserValue(&r.User))
			codec.PositionalField(f, 2, r.Stamp.Code)
		})
	})
}

// News returns the records that a group with this access and these records would
// take, and whether the command would change it at all.
func (a *AdoptUsers) News(own Access, records []UserRecord) (news []UserRecord, changes bool) {
	if !own.Follows(a.From) {
		return nil, false
	}
	byName := make(map[string]UserRecord, len(records))
	for _, r := range records {
		byName[r.User.Name] = r
	}
	isNew := !own.HasUsers && own.ChangedAt == 0
	for _, r := range a.Records {
		// A group that lacks a user of version 1 may have removed it, which left no record.
		unstamped := r.Stamp == UserStamp{}
		if known, exists := byName[r.User.Name]; (isNew || !unstamped) && (!exists || r.after(known)) {
			news = append(news, r)
		}
	}
	return news, len(news) > 0 || !own.Locked
}
