package fsm

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// ErrNoGroup says that nothing has created a group, or that it was deleted.
var ErrNoGroup = fmt.Errorf("group %w", ErrNotFound)

// Group is a consumer group. It exists from its first member, commit or
// [PutGroup] until a [DeleteGroup].
type Group struct {
	Name         string
	Off          string // why it may not consume; empty if it may
	LagAllowance LagAllowance
}

// LagAllowance is the backlog that a group had when it was last switched on. Without
// allowing for it, a group that was switched off for being behind could never
// stay on for long enough to catch up.
type LagAllowance struct {
	Bytes int64 // how far behind the end of the log it was
	Until int64 // that end
}

func (p *LagAllowance) code(c *codec.Codec) {
	codec.Int(c, &p.Bytes)
	codec.Int(c, &p.Until)
}

func groupKey(space byte, group string) key { return newKey(space).text(group) }

func subscriptionKey(group, topic string) key { return groupKey(spaceSubscription, group).text(topic) }

// textAt returns the string that starts at a key's byte i.
func textAt(k key, i int) string {
	length, size := binary.Uvarint(k[i:])
	return string(k[i+size:][:length])
}

func textValue(s *string) codec.Func { return func(c *codec.Codec) { codec.Text(c, s) } }

func (b *batch) ensureGroup(group string) {
	if k, none := groupKey(spaceGroup, group), new(LagAllowance); !b.get(k, none.code) {
		b.put(k, none.code)
	}
}

// checkNewGroup says why a group and its retry topic cannot be created, if they cannot.
func (b *batch) checkNewGroup(group string) error {
	return cmp.Or(checkGroup(group), b.checkTopicLimit(transport.RetryPrefix+group))
}

func (b *batch) ensureRetryTopic(group string) {
	if retries := transport.RetryPrefix + group; b.topics.Get(retries) == nil {
		b.putTopic(NewTopic(retries, 1))
	}
}

// deleteWhere deletes the keys with a prefix that doomed accepts, or all if it is nil.
func (b *batch) deleteWhere(prefix key, doomed func(key) bool) {
	b.ok(scan(b.writes, prefixed(prefix), func(k key, _ []byte) (bool, error) {
		if doomed == nil || doomed(k) {
			b.delete(slices.Clone(k))
		}
		return true, nil
	}))
}

// PutGroup creates a group and its retry topic, and switches it on or off.
type PutGroup struct {
	Name string
	Off  string // the reason, or empty to switch it on

	// BehindBytes becomes the group's [LagAllowance], if this switches it on again.
	BehindBytes int64
}

func (*PutGroup) kind() kind { return kindPutGroup }

func (p *PutGroup) code(c *codec.Codec) {
	codec.Text(c, &p.Name)
	codec.Text(c, &p.Off)
	codec.Int(c, &p.BehindBytes)
}

func (p *PutGroup) apply(b *batch) Result {
	if err := b.checkNewGroup(p.Name); err != nil {
		return Result{Err: err}
	}
	b.ensureGroup(p.Name)
	b.ensureRetryTopic(p.Name)
	off := groupKey(spaceGroupOff, p.Name)
	if p.Off != "" {
		b.put(off, textValue(&p.Off))
	} else if b.get(off, textValue(new(string))) {
		b.delete(off)
		b.put(groupKey(spaceGroup, p.Name), (&LagAllowance{Bytes: p.BehindBytes, Until: b.log.End()}).code)
	}
	return Result{}
}

// DeleteGroup removes a group that has no members. Its topics stay.
type DeleteGroup struct {
	Name string

	// WithOffsets also forgets how far it had come. Otherwise a group of the
	// same name goes on from there.
	WithOffsets bool
}

func (*DeleteGroup) kind() kind { return kindDeleteGroup }

func (d *DeleteGroup) code(c *codec.Codec) {
	codec.Text(c, &d.Name)
	codec.Bool(c, &d.WithOffsets)
}

func (d *DeleteGroup) apply(b *batch) Result {
	if err := checkGroup(d.Name); err != nil {
		return Result{Err: err}
	}
	if members := b.groups.Get(d.Name); len(members) > 0 {
		return Result{Err: fmt.Errorf("%w: the group %q still has members, such as %q; stop its consumers first",
			ErrForbidden, d.Name, members[0].ClientID)}
	}
	b.ok(scan(b.writes, prefixed(groupKey(spaceSubscription, d.Name)), func(k key, _ []byte) (bool, error) {
		b.unsubscribe(d.Name, textAt(k, len(groupKey(spaceSubscription, d.Name))))
		return true, nil
	}))
	spaces := []byte{spaceGroup, spaceGroupOff, spaceReset, spaceDropCount}
	if d.WithOffsets {
		spaces = append(spaces, spaceGroupTopic, spaceStart, spaceRewound)
		b.ok(scan(b.writes, prefixed(groupKey(spaceGroupTopic, d.Name)), func(k key, _ []byte) (bool, error) {
			b.forgetOffsets(d.Name, topicID(k.uint32At(len(k)-4)))
			return true, nil
		}))
	}
	for _, space := range spaces {
		b.deleteWhere(groupKey(space, d.Name), nil)
	}
	return Result{}
}

func (b *batch) forgetOffsets(group string, of topicID) {
	b.deleteWhere(topicPrefix(spaceOffset, of), func(k key) bool { return groupOfOffset(k) == group })
}

// forgetTopic keeps what is known of groups and traffic right when a topic goes.
// It must be called while the topic's queues still have their bounds.
func (b *batch) forgetTopic(t *topic) {
	b.deleteWhere(newKey(spaceGroupTopic), func(k key) bool { return topicID(k.uint32At(len(k)-4)) == t.id })
	for _, space := range []byte{spaceReset, spaceRewound} {
		b.deleteWhere(newKey(space), func(k key) bool { return topicID(k.uint32At(len(k)-8)) == t.id })
	}
	for group := range b.subscribers.Get(t.Name).Keys() { // each has a key of its own, so the order leaves no trace
		// A running member does not join again, and waits for a new topic of this name.
		subscribes := func(m Member) bool { return m.Subscribes(t.Name) }
		if b.version < version2 || !slices.ContainsFunc(b.groups.Get(group), subscribes) {
			b.unsubscribe(group, t.Name)
		}
	}
	if b.subscribers.Get(t.Name).Len() > 0 {
		b.keepEnds(t)
	}
	b.keepArrivals(t)
}

// Group returns a group, or [ErrNoGroup].
func (v *View) Group(name string) (Group, error) {
	g := Group{Name: name}
	err := v.withFiles(func(st *readState) error {
		found, err := get(st.index, groupKey(spaceGroup, name), g.LagAllowance.code)
		if err == nil && !found {
			return fmt.Errorf("%w: %.130q", ErrNoGroup, name)
		}
		_, offErr := get(st.index, groupKey(spaceGroupOff, name), textValue(&g.Off))
		return errors.Join(err, offErr)
	})
	return g, err
}

// AllGroups returns every group, with or without members, sorted by name.
func (v *View) AllGroups() (groups []Group, err error) {
	err = v.withFiles(func(st *readState) error {
		return scan(st.index, prefixed(newKey(spaceGroup)), func(k key, value []byte) (bool, error) {
			g := Group{Name: textAt(k, 1)}
			_, err := get(st.index, groupKey(spaceGroupOff, g.Name), textValue(&g.Off))
			err = errors.Join(err, codec.Decode(value, g.LagAllowance.code))
			groups = append(groups, g)
			return true, err
		})
	})
	slices.SortFunc(groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	return groups, err
}

// PausedGroups returns the groups some of whose pulls must not be served:
// those that are switched off, or have a reset that no consumer has taken up.
func (v *View) PausedGroups() (names []string, err error) {
	err = v.withFiles(func(st *readState) error {
		return errors.Join(
			scan(st.index, prefixed(newKey(spaceGroupOff)), func(k key, _ []byte) (bool, error) {
				names = append(names, textAt(k, 1))
				return true, nil
			}),
			scan(st.index, prefixed(newKey(spaceReset)), func(k key, value []byte) (bool, error) {
				var r reset
				err := codec.Decode(value, r.code)
				if !r.taken {
					names = append(names, textAt(k, 1))
				}
				return true, err
			}),
		)
	})
	return sortedSet(names), err
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
