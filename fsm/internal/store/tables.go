package store

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/cow"
)

// Tables is the small part of the index that is also kept in memory. It grows with
// topics, groups, members and segments, never with messages.
//
// Readers get frozen copies, which share most of their memory with Apply's. So an
// element of a slice in here is never overwritten.
type Tables struct {
	Progress
	VersionState
	Control
	RecentHashes []entryHash
	IndexWrites  int64 // since the store was opened
	Settings     command.Settings
	topicTable
	Bounds       cow.Map[QueueRef, QueueBounds]
	Tallies      *[1 + command.MaxLevels]Tally
	TopicTallies cow.Map[TopicID, TopicTally]
	TimerHeads   cow.Map[TopicID, Key]                        // each topic's first timer
	Members      cow.Map[string, []command.Member]            // each sorted by client id
	Subscribers  cow.Map[string, cow.Map[string, Subscriber]] // by topic and group; the inner maps are frozen
	Kept         cow.Map[int64, int64]                        // the bytes of kept records, by the base of their segment
	Cursors      cow.Map[GroupQueue, Cursor]

	Schedules    ScheduleTotals
	ScheduleHead Key // the first of their due order, or nil
}

// topicTable finds topics by name and by id.
type topicTable struct {
	Topics     cow.Map[string, *Topic]
	TopicsByID cow.Map[TopicID, *Topic]
}

func (t *topicTable) listTopic(added *Topic) {
	t.Topics.Set(added.Name, added)
	t.TopicsByID.Set(added.ID, added)
}

func (t *topicTable) unlistTopic(removed *Topic) {
	t.Topics.Delete(removed.Name)
	t.TopicsByID.Delete(removed.ID)
}

// noteTopicChanged has the next freeze copy a topic, or remove it. A command holds
// on to a topic across steps that change it, so Apply changes its topics in place,
// and readers have a table of copies.
func (s *Store) noteTopicChanged(t *Topic) { s.changedTopics[t.ID] = struct{}{} }

// AddTopic puts a topic in the tables.
func (s *Store) AddTopic(t *Topic) {
	s.listTopic(t)
	s.noteTopicChanged(t)
}

// freeze returns a copy of the tables, at a cost in proportion to what has changed
// since the last.
func (s *Store) freeze() Tables {
	// A new topic may have the name of a deleted one, so removals come first.
	for id := range s.changedTopics {
		if old := s.topicCopies.TopicsByID.Get(id); old != nil {
			s.topicCopies.unlistTopic(old)
		}
	}
	for id := range s.changedTopics {
		if t := s.TopicsByID.Get(id); t != nil {
			s.topicCopies.listTopic(new(*t))
		}
	}
	if len(s.changedTopics) > 0 {
		s.changedTopics = make(map[TopicID]struct{}) // a cleared map takes as long to go through as a full one
	}

	frozen := s.Tables
	frozen.Topics, frozen.TopicsByID = s.topicCopies.Topics.Freeze(), s.topicCopies.TopicsByID.Freeze()
	frozen.Bounds, frozen.TimerHeads, frozen.Kept = s.Bounds.Freeze(), s.TimerHeads.Freeze(), s.Kept.Freeze()
	frozen.Members, frozen.Subscribers, frozen.Cursors = s.Members.Freeze(), s.Subscribers.Freeze(), s.Cursors.Freeze()
	frozen.TopicTallies = s.TopicTallies.Freeze()
	return frozen
}

// Control is what the Raft group has agreed about itself.
type Control struct {
	FormedAs    string            // the cluster id at the last Form
	Values      []command.Setting // those in force; the rest have their defaults
	FileValues  []command.Setting // as the configuration file last had them
	Retired     []string          // node ids
	BrokerState command.BrokerState
}

func (g *Control) Code(c *codec.Codec) {
	codec.Text(c, &g.FormedAs)
	codec.List(c, &g.Values, command.CodeSetting)
	codec.List(c, &g.FileValues, command.CodeSetting)
	codec.List(c, &g.Retired, codec.Text)
	g.BrokerState.Code(c)
}

// Subscriber is what retention needs of a group's last subscription to a topic.
// Memory has these by topic; the index has them by group.
type Subscriber struct {
	Broadcast bool
	// FromLast says that, without a commit, it begins at its recorded start. Pull
	// consumers claim that whatever they were told, and so are not believed.
	FromLast bool
}
