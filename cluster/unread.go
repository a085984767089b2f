package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
)

const (
	unreadInterval = time.Second

	// unreadIdleFactor times the duration of a count is how long the leader then idles.
	unreadIdleFactor = 19

	// maxUnread is how many backlogs are reported, and maxNamed how many in words.
	maxUnread = 100
	maxNamed  = 3

	// largeShare makes a backlog large when the room that is left is less than so
	// many times its size.
	largeShare = 4
)

// unreadLoop finds what retention is keeping for whom, until ctx ends.
// Only the leader does, since a follower may be behind on the commits.
func (n *Node) unreadLoop(ctx context.Context) {
	defer n.unread.Store(nil)
	for idle := time.Duration(0); ctxtime.Sleep(ctx, idle); {
		began := time.Now()
		n.unread.Store(new(n.countUnread(ctx)))
		idle = max(unreadInterval, unreadIdleFactor*time.Since(began))
	}
}

func (n *Node) countUnread(ctx context.Context) (all []transport.Unread) {
	state := n.raft.State()
	expiry := n.Now().Add(-state.View().ReserveTime())
	for _, topic := range state.View().TopicNames() {
		backlogs, err := state.View().Unread(topic)
		if ctx.Err() != nil || errors.Is(err, fsm.ErrClosed) {
			break
		}
		for _, u := range backlogs {
			all = append(all, transport.Unread{
				Group: u.Group, Topic: u.Topic, DeadLetters: u.DeadLetters, Messages: u.Messages, Bytes: u.Bytes,
				Oldest: u.Oldest, Expired: u.Oldest.Before(expiry),
			})
		}
	}
	slices.SortStableFunc(all, func(a, b transport.Unread) int { return cmp.Compare(b.Bytes, a.Bytes) })
	if len(all) <= maxUnread {
		return all
	}
	// A small one that is past its time must not be crowded out of its warning.
	forgotten := slices.DeleteFunc(all[maxUnread:], func(u transport.Unread) bool { return !u.IsForgotten() })
	return slices.Clone(all[:maxUnread+min(len(forgotten), maxUnread)])
}

// Unread returns the largest backlogs, the largest first. It is empty unless this node leads.
func (n *Node) Unread() []transport.Unread {
	if all := n.unread.Load(); all != nil {
		return *all
	}
	return nil
}

// checkUnread warns of backlogs that are old, or large for the room that is left.
func (n *Node) checkUnread(voting []report) error {
	room := n.roomOf(voting)
	worrying := slices.DeleteFunc(slices.Clone(n.Unread()), func(u transport.Unread) bool {
		return !u.IsForgotten() && u.Bytes*largeShare <= room
	})
	if len(worrying) == 0 || room < 0 { // the refusal of sends names them
		return nil
	}
	return namedError{fmt.Sprintf("a group's backlog is old or large. It is never deleted, and sends are refused after %s more.", formatBytes(room)),
		describeUnread(worrying)}
}

// describeUnread names the first backlogs, and what would free their room.
func describeUnread(backlogs []transport.Unread) string {
	var sentences []string
	for _, u := range backlogs[:min(len(backlogs), maxNamed)] {
		if u.DeadLetters {
			sentences = append(sentences, fmt.Sprintf("The group %s has %s of dead letters in %s: tminus deadletter resend or delete frees them.",
				u.Group, formatBytes(u.Bytes), u.Topic))
		} else {
			sentences = append(sentences, fmt.Sprintf("The group %s has yet to consume %s of the topic %s, from %s on: "+
				"run its consumers, or free them with tminus group reset, unsubscribe or delete, or topic max-age.",
				u.Group, formatBytes(u.Bytes), u.Topic, u.Oldest.UTC().Format(time.RFC3339)))
		}
	}
	if len(backlogs) > maxNamed {
		sentences = append(sentences, "tminus status --json lists more.")
	}
	return strings.Join(sentences, " ")
}
