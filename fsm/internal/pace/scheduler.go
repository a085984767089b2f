package pace

import (
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// Scheduler runs one database's compactions one at a time, and none before it
// is started. With Pebble's own scheduler, pebble.Open may begin a compaction
// and then wait for its end.
type Scheduler struct {
	db      pebble.DBForCompaction
	wanted  chan struct{} // the database has a compaction to run
	closing chan struct{}
	loop    sync.WaitGroup
}

var _ pebble.CompactionScheduler = (*Scheduler)(nil)

// NewScheduler returns a scheduler to put in a database's options.
func NewScheduler() *Scheduler {
	return &Scheduler{wanted: make(chan struct{}, 1), closing: make(chan struct{})}
}

// Start lets compactions run until the database is closed. Call it once the
// database is open.
func (s *Scheduler) Start() { s.loop.Go(s.run) }

func (s *Scheduler) run() {
	done := make(grant, 1)
	for s.await(s.wanted) {
		// The database asks only once, and then expects offers until it declines one.
		for s.db.Schedule(done) {
			if !s.await(done) {
				return
			}
		}
	}
}

// await reports whether the event came before the database was closed.
func (s *Scheduler) await(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-s.closing:
		return false
	}
}

// Register implements pebble.CompactionScheduler.
func (s *Scheduler) Register(_ int, db pebble.DBForCompaction) { s.db = db }

// Unregister implements pebble.CompactionScheduler.
func (s *Scheduler) Unregister() {
	close(s.closing)
	s.loop.Wait()
}

// TrySchedule implements pebble.CompactionScheduler. Permission always comes later.
func (s *Scheduler) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	return false, nil
}

// UpdateGetAllowedWithoutPermission implements pebble.CompactionScheduler.
func (*Scheduler) UpdateGetAllowedWithoutPermission() {}

// grant is permission to run one compaction, and is sent that compaction's end.
type grant chan struct{}

func (g grant) Done() { g <- struct{}{} }

func (grant) Started()                                          {}
func (grant) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (grant) CumulativeStats(pebble.CompactionGrantHandleStats) {}
