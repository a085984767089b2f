package fsm

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/receive"
	"github.com/tminusmq/tminus/fsm/internal/retention"
	"github.com/tminusmq/tminus/fsm/internal/schedules"
	"github.com/tminusmq/tminus/fsm/internal/topics"
)

// Committed is an encoded [command.Entry] at its place in the Raft log.
type Committed struct {
	Index uint64
	Data  []byte
}

// Apply carries out entries as one atomic batch, and returns the results of
// each one's commands. An entry that the state already covers is skipped, and
// its results are nil. After an error, readers stay at the last whole batch, and
// no other applies.
func (s *State) Apply(entries []Committed) ([][]command.Result, error) {
	s.life.RLock()
	defer s.life.RUnlock()
	results := make([][]command.Result, len(entries))
	if s.closed {
		return results, ErrClosed
	}
	if s.failure == nil {
		s.failure = s.apply(entries, results)
	}
	if s.failure != nil {
		s.options.Fail(s.failure)
	}
	return results, s.failure
}

func (s *State) apply(entries []Committed, results [][]command.Result) error {
	b := messages.NewBatch(s.store, s.keyHints, *s.released.Load())
	defer b.Close()
	for i, entry := range entries {
		if entry.Index <= b.Applied {
			continue
		}
		results[i] = applyEntry(b, entry)
		if b.Err != nil {
			return fmt.Errorf("apply Raft entry %d: %w", entry.Index, b.Err)
		}
	}
	s.pacer.AddCredit(b.Writes.Len())
	if err := b.Commit(); err != nil {
		return err
	}
	s.publish()
	s.signals.raise(b.Changed())
	return nil
}

func applyEntry(b *messages.Batch, entry Committed) []command.Result {
	head, commands, err := command.DecodeEntry(entry.Data)
	if !b.OK(err) {
		return nil
	}
	b.BeginEntry(entry.Index, head)
	results := make([]command.Result, len(commands))
	for i, cmd := range commands {
		if err := b.Version.Admits(cmd); err != nil {
			results[i].Err = err
			continue
		}
		results[i] = applyCommand(b, cmd)
		if b.Err != nil {
			return nil
		}
	}
	b.EndEntry()
	return results
}

// errUnhandled is a mistake in this release: a command that applyCommand lacks.
var errUnhandled = errors.New("no function applies the command")

func applyCommand(b *messages.Batch, cmd command.Command) command.Result {
	switch c := cmd.(type) {
	case *command.Barrier:
		return command.Result{}

	case *command.Send:
		return messages.Send(b, c)
	case *command.Deliver:
		return messages.Deliver(b, c)
	case *command.Fire:
		return messages.Fire(b, c)
	case *command.HoldReleases:
		return messages.HoldReleases(b, c)
	case *command.Amend:
		return messages.Amend(b, c)
	case *command.EndTransaction:
		return messages.EndTransaction(b, c)
	case *command.RescheduleCheck:
		return messages.RescheduleCheck(b, c)
	case *command.Import:
		return messages.Import(b, c)

	case *command.PauseReleases:
		return messages.PauseReleases(b, c)
	case *command.LimitReleases:
		return messages.LimitReleases(b, c)
	case *command.StartBulkChange:
		return messages.StartBulkChange(b, c)
	case *command.StepBulkChange:
		return messages.StepBulkChange(b, c)

	case *command.Join:
		return groups.Join(b.Batch, c)
	case *command.Leave:
		return groups.Leave(b.Batch, c)
	case *command.PutGroup:
		return groups.Put(b.Batch, c)
	case *command.DeleteGroup:
		return groups.Delete(b.Batch, c)
	case *command.Unsubscribe:
		return groups.Unsubscribe(b.Batch, c)
	case *command.NoteStart:
		return groups.NoteStart(b.Batch, c)
	case *command.CommitOffset:
		return groups.CommitOffset(b.Batch, c)
	case *command.Reset:
		return groups.Reset(b.Batch, c)
	case *command.TakeReset:
		return groups.TakeReset(b.Batch, c)
	case *command.Lock:
		return groups.Lock(b.Batch, c)
	case *command.Unlock:
		return groups.Unlock(b.Batch, c)
	case *command.DropStaleLocks:
		return groups.DropStaleLocks(b.Batch, c)
	case *command.PutPolicy:
		return groups.PutPolicy(b.Batch, c)
	case *command.PutWebhook:
		return groups.PutWebhook(b.Batch, c)
	case *command.SetConsumeMode:
		return groups.SetConsumeMode(b.Batch, c)
	case *command.StartReceiving:
		return groups.StartReceiving(b.Batch, c)
	case *command.StopReceiving:
		return groups.StopReceiving(b.Batch, c)

	case *command.Lease:
		return receive.Lease(b, c)
	case *command.AdmitRetries:
		return receive.AdmitRetries(b, c)
	case *command.Ack:
		return receive.Ack(b, c)
	case *command.ChangeInvisibility:
		return receive.ChangeInvisibility(b, c)
	case *command.GiveUp:
		return receive.GiveUp(b, c)
	case *command.ShortenLeases:
		return receive.ShortenLeases(b, c)
	case *command.ExpireLastAttempts:
		return receive.ExpireLastAttempts(b, c)

	case *command.PutSchedule:
		return schedules.Put(b.Batch, c)
	case *command.PauseSchedule:
		return schedules.Pause(b.Batch, c)
	case *command.DeleteSchedule:
		return schedules.Delete(b.Batch, c)
	case *command.FireSchedules:
		return schedules.Fire(b, c)
	case *command.UnblockSchedules:
		return schedules.Unblock(b.Batch, c)

	case *command.Sweep:
		return retention.Sweep(b, c)
	case *command.Expire:
		return retention.Expire(b, c)
	case *command.Compact:
		return retention.Compact(b, c)
	case *command.SetMaxAge:
		return retention.SetMaxAge(b, c)
	case *command.Resend:
		return retention.Resend(b, c)
	case *command.DeleteDeadLetters:
		return retention.DeleteDeadLetters(b, c)
	case *command.TrimV1:
		return retention.TrimV1(b, c)

	case *command.PutTopic:
		return topics.Put(b, c)
	case *command.DeleteTopic:
		return topics.Delete(b, c)
	case *command.Adopt:
		return topics.Adopt(b, c)

	case *command.Form:
		return meta.Form(b.Batch, c)
	case *command.Configure:
		return meta.Configure(b.Batch, c)
	case *command.Retire:
		return meta.Retire(b.Batch, c)
	case *command.RaiseVersion:
		return meta.RaiseVersion(b.Batch, c)
	case *command.CountTraffic:
		return meta.CountTraffic(b.Batch, c)
	case *command.PutUser:
		return meta.PutUser(b.Batch, c)
	case *command.DeleteUser:
		return meta.DeleteUser(b.Batch, c)
	case *command.SetLocked:
		return meta.SetLocked(b.Batch, c)
	case *command.AdoptUsers:
		return meta.AdoptUsers(b.Batch, c)
	case *command.SetMode:
		return meta.SetMode(b.Batch, c)
	case *command.PutNeighbour:
		return meta.PutNeighbour(b.Batch, c)
	case *command.MarkTopicsDeleted:
		return meta.MarkTopicsDeleted(b.Batch, c)
	}
	b.OK(fmt.Errorf("%w: %T", errUnhandled, cmd))
	return command.Result{}
}
