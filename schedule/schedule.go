// Package schedule decides when delayed messages are released, and does the rest
// of what happens by the clock: recurring schedules, transaction checks, retention,
// topic deletion, bulk changes, and the end of a leased message's last attempt.
//
// It runs on the leader only and changes no state itself: it proposes entries,
// which package fsm applies once however often they are proposed, and never
// before the log's time has reached the message's. So a mistake here can make a
// message late, but neither early nor repeated.
package schedule

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

// longestSleep is how long a timer goes without reading the time. It sleeps by this
// machine's monotonic clock, which may drift from the time that it is given.
const longestSleep = time.Minute

// Leader is what the timers need of the node that leads.
type Leader interface {
	// Now returns the time that the next entry will be stamped with.
	Now() time.Time
	// Apply proposes a command and waits for it. It fails when the term ends.
	Apply(command.Command) (command.Result, error)
	// CheckBack asks a producer about a half message, if one is connected.
	CheckBack(half record.Record) (asked bool)
	// Disks returns those of the voters that are in touch.
	Disks() []Disk
	// CheckRoom says why nothing new may be stored, if a disk is too full.
	CheckRoom() error
}

// Options are the node's settings for what runs here.
type Options struct {
	CheckInterval time.Duration // between two checks of one transaction
	MaxChecks     int
	Logger        *zap.Logger
}

// Run releases messages as they fall due, until ctx ends. The state must hold
// everything that earlier leaders committed.
func Run(ctx context.Context, state *fsm.State, leader Leader, options Options) {
	s := scheduler{options, state, leader}
	var jobs sync.WaitGroup
	for _, job := range []func(context.Context){s.runReleases, s.runRetention, s.runExpiry, s.runDeletions, s.runBulkChanges, s.runLastAttempts} {
		jobs.Go(func() { job(ctx) })
	}
	jobs.Wait()
}

type scheduler struct {
	Options
	state  *fsm.State
	leader Leader
}

// runReleases runs all that can put a pending message in its queue, once releases
// are no longer held. Only a restore holds them, so that does not change again.
func (s scheduler) runReleases(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.state.WatchMetadata()
		if !s.state.View().ReleasesHeld() {
			break
		}
		s.sleep(ctx, time.Time{}, changed)
	}
	var timers sync.WaitGroup
	// Every possible level has a timer, so a change of the table needs no care,
	// and a level that has left the table still delivers its backlog.
	for level := 1; level <= command.MaxLevels; level++ {
		timers.Go(func() { s.runLevel(ctx, level) })
	}
	timers.Go(func() { s.runTimers(ctx) })
	timers.Go(func() { s.runChecks(ctx) })
	timers.Go(func() { s.runSchedules(ctx) })
	timers.Go(func() { s.runUnblocking(ctx) })
	timers.Wait()
}

func (s scheduler) runLevel(ctx context.Context, level int) {
	quota := defaultQuota
	for ctx.Err() == nil {
		grown := s.state.WatchQueue(command.LevelQueue(level))
		backlog, err := s.state.View().LevelBacklog(level)
		switch {
		case err != nil:
			return
		case backlog.Pending == 0:
			s.sleep(ctx, time.Time{}, grown)
		case backlog.NextDue.After(s.leader.Now()):
			s.sleep(ctx, backlog.NextDue, nil) // no new message can get ahead of the level's first
		default:
			start := time.Now()
			result, err := s.leader.Apply(&command.Deliver{Level: level, From: backlog.Offset, Quota: quota})
			if err != nil {
				return
			}
			quota = nextQuota(quota, result.Count, time.Since(start))
		}
	}
}

// topicsPerRound bounds the commands that the timers have in the leader's queue.
const topicsPerRound = 64

func (s scheduler) runTimers(ctx context.Context) {
	quota := defaultQuota
	var overlapping errgroup.Group
	overlapping.SetLimit(2)
	defer overlapping.Wait() //nolint:errcheck // they fail only when the term ends
	for ctx.Err() == nil {
		changed := s.state.WatchTimers()
		dueTopics, next := s.state.View().TimerHeads(s.leader.Now())
		if len(dueTopics) == 0 {
			s.sleep(ctx, next, changed)
		}
		for topics := range slices.Chunk(dueTopics, topicsPerRound) {
			// A burst of cheap timers gets a second batch, which is replicated while the first is applied.
			if second := quota; second.Messages > defaultQuota.Messages {
				overlapping.Go(func() error {
					time.Sleep(targetBatchTime / 3)
					_, err := s.fire(topics, second)
					return err
				})
			}
			start := time.Now()
			released, err := s.fire(topics, quota)
			if err != nil {
				return
			}
			quota = nextQuota(quota, released, time.Since(start))
		}
	}
}

// fire shares one quota among topics. It fails when the term ends.
func (s scheduler) fire(topics []string, quota command.Quota) (released int, err error) {
	var proposals errgroup.Group
	var total atomic.Int64
	share := command.Quota{Messages: quota.Messages / len(topics), Bytes: quota.Bytes / len(topics)}
	for _, topic := range topics {
		proposals.Go(func() error {
			result, err := s.leader.Apply(&command.Fire{Topic: topic, Quota: share})
			total.Add(int64(result.Count))
			return err
		})
	}
	err = proposals.Wait()
	return int(total.Load()), err
}

// sleep waits for a time, unless that is zero, or for a change.
func (s scheduler) sleep(ctx context.Context, until time.Time, changed <-chan struct{}) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		alarm = time.After(min(until.Sub(s.leader.Now()), longestSleep))
	}
	select {
	case <-alarm:
	case <-changed:
	case <-ctx.Done():
	}
}
