package fsm

import "github.com/tminusmq/tminus/fsm/internal/cow"

// tables is the small part of the index that is also kept in memory. It grows with
// topics, members and segments, never with messages.
//
// Readers get frozen copies, which share most of their memory with Apply's. So an
// element of a slice in here is never overwritten.
type tables struct {
	progress
	versionState
	control
	recentHashes []Hash
	indexWrites  int64 // since the store was opened
	settings     settings
	topicTable
	bounds      cow.Map[queueRef, bounds]
	tallies     *[1 + MaxLevels]tally
	timerHeads  cow.Map[topicID, key]                        // each topic's first timer
	groups      cow.Map[string, []Member]                    // each sorted by client id
	subscribers cow.Map[string, cow.Map[string, subscriber]] // by topic and group; the inner maps are frozen
	kept        cow.Map[int64, int64]                        // the bytes of kept records, by the base of their segment
}

// topicTable finds topics by name and by id.
type topicTable struct {
	topics     cow.Map[string, *topic]
	topicsByID cow.Map[topicID, *topic]
}

func (t *topicTable) set(added *topic) {
	t.topics.Set(added.Name, added)
	t.topicsByID.Set(added.id, added)
}

func (t *topicTable) remove(removed *topic) {
	t.topics.Delete(removed.Name)
	t.topicsByID.Delete(removed.id)
}

// A command holds on to a topic while others of its steps change it, so Apply
// changes its topics in place. Readers have a table of copies.

// noteTopicChanged has the next freeze copy a topic, or remove it.
func (s *store) noteTopicChanged(t *topic) { s.changedTopics[t.id] = struct{}{} }

func (s *store) addTopic(t *topic) {
	s.set(t)
	s.noteTopicChanged(t)
}

// freeze returns a copy of the tables, at a cost in proportion to what has changed
// since the last.
func (s *store) freeze() tables {
	// A new topic may have the name of a deleted one, so removals come first.
	for id := range s.changedTopics {
		if old := s.topicCopies.topicsByID.Get(id); old != nil {
			s.topicCopies.remove(old)
		}
	}
	for id := range s.changedTopics {
		if t := s.topicsByID.Get(id); t != nil {
			s.topicCopies.set(new(*t))
		}
	}
	if len(s.changedTopics) > 0 {
		s.changedTopics = make(map[topicID]struct{}) // a cleared map takes as long to go through as a full one
	}

	frozen := s.tables
	frozen.topics, frozen.topicsByID = s.topicCopies.topics.Freeze(), s.topicCopies.topicsByID.Freeze()
	frozen.bounds, frozen.timerHeads, frozen.kept = s.bounds.Freeze(), s.timerHeads.Freeze(), s.kept.Freeze()
	frozen.groups, frozen.subscribers = s.groups.Freeze(), s.subscribers.Freeze()
	return frozen
}
