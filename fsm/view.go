package fsm

import (
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// View is the state as one batch left it. It needs no release, and any number of
// goroutines may share it. None of its methods waits for [State.Apply], or sees
// any of a batch that is under way or has failed.
//
// A View holds the tables: topics, members, settings, counts and progress. The
// methods that return no error read only those, as does [View.CheckTopicLimit].
// They all answer as of the View's own batch, however long it is kept. (Only
// [View.Storage] and [Progress.Droppable] also look at which segment files exist now.)
//
// The other methods, and [View.CanFree], read messages or the index, which a View
// cannot keep without holding back retention. Each call of one answers as of the
// newest batch when it begins, and takes the tables, the index and the commit log
// all from that batch. So:
//
//   - One call is consistent in itself. Each offset within a [Page]'s bounds has its
//     record, even if retention removes it during the call.
//   - A call is never behind the View's tables, nor behind a call that ended before it.
//   - Two calls may see different batches. A topic that [View.Topic] has may be
//     gone for [View.Read].
//
// These calls wait for [State.Restore], and fail with [ErrClosed] after [State.Close].
//
// A batch is published before Apply returns its results, and before it wakes anyone.
// To wait for a change, take the channel from a Watch method of [State] first, and
// then the View.
type View struct {
	state *State
	own   *store.ReadState // not pinned, so its index must not be used
}

// View returns the state as of the last batch.
func (s *State) View() *View { return s.view.Load() }

// publish makes what the store has committed visible to readers.
func (s *State) publish() {
	s.store.Publish(func(st *store.ReadState) { s.view.Store(&View{state: s, own: st}) })
}

// withFiles runs use on the newest batch, whose files stay as they are meanwhile.
func (v *View) withFiles(use func(*store.ReadState) error) error {
	return v.state.withStore(func(*store.Store) error {
		st := v.state.View().own
		for !st.Pin() { // a newer one has just been published
			st = v.state.View().own
		}
		defer st.Unpin()
		return use(st)
	})
}

// read is withFiles for a function that has one result.
func read[T any](v *View, of func(*store.ReadState) (T, error)) (result T, err error) {
	err = v.withFiles(func(st *store.ReadState) (err error) {
		result, err = of(st)
		return err
	})
	return result, err
}
