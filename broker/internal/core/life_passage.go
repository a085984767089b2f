package core

import (
	"cmp"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/filter"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// fateOfOriginal finds the fate of a message on which the group has never failed.
// It is consumed only if the group's history leaves no other way to have passed it.
func (l *leader) fateOfOriginal(life *transport.GroupLife, r *record.Record) error {
	passage, passageErr := l.state.View().Passage(life.Group, queueOfRecord(r), r.QueueOffset)
	reader, err := l.state.View().LastSubscriber(life.Group, r.Topic)
	if err := cmp.Or(passageErr, unlessGone(err), l.fateByOffset(life, r)); err != nil {
		return err
	}
	rejecting := keep(slices.Clone(passage.Filters), func(f fsm.Filter) bool { return rejects(f, r) })
	wasHandedOut := life.Fate == transport.FateInFlight || life.Failures > 0
	mayHaveMetNoFilter := passage.Skipped || passage.Unknown
	switch {
	case len(rejecting) > 0 && len(rejecting) == len(passage.Filters) && !mayHaveMetNoFilter && !wasHandedOut:
		*life = transport.GroupLife{Group: life.Group, Fate: transport.FateFiltered, Detail: rejecting[0].Expression}
		return nil
	case reader.Model == transport.ModelBroadcasting:
		*life = transport.GroupLife{Group: life.Group, Fate: transport.FateBroadcast}
		return nil
	case life.Fate != transport.FateConsumed:
		return nil
	}
	if err := l.fateByStart(life, r, passage); err != nil || life.Fate != transport.FateConsumed || fateByReset(life, passage) {
		return err
	}
	switch {
	case len(rejecting) > 0:
		life.Fate, life.Detail = transport.FateUnknown, "the group's filter was being changed, and "+rejecting[0].Expression+" does not select it"
	case len(passage.Filters) == 0 && len(passage.InUse) > 0:
		life.Fate, life.Detail = transport.FateUnknown, "the group's offset was past it before the group subscribed"
	}
	return nil
}

func rejects(f fsm.Filter, r *record.Record) bool {
	compiled, err := filter.Compile(f.Kind, f.Expression)
	return err == nil && !compiled.Match(r.Properties)
}

// fateOfRetry finds the fate of a retry that has entered its queue.
func (l *leader) fateOfRetry(life *transport.GroupLife, r *record.Record) error {
	if err := l.fateByOffset(life, r); err != nil || life.Fate != transport.FateConsumed {
		return err
	}
	passage, err := l.state.View().Passage(life.Group, queueOfRecord(r), r.QueueOffset)
	fateByReset(life, passage)
	return err
}

// fateByReset reports whether a reset may be what took the group past a message.
func fateByReset(life *transport.GroupLife, p fsm.Passage) bool {
	switch {
	case p.Unknown:
		life.Fate, life.Detail = transport.FateUnknown, "resets or changes of filter have left no record of how the group passed it"
	case p.Skipped:
		life.Fate, life.Detail = transport.FateSkipped, "the group was reset past it"
	}
	return p.Unknown || p.Skipped
}

// fateByStart is for a message that the group has passed, and that may be older than the group.
func (l *leader) fateByStart(life *transport.GroupLife, r *record.Record, p fsm.Passage) error {
	if p.Starter.From != transport.FromLastOffset && p.Starter.From != transport.FromTimestamp {
		return nil
	}
	start, startErr := l.state.View().Start(life.Group, queueOfRecord(r))
	lowest, wasReset, err := l.state.View().RewoundTo(life.Group, queueOfRecord(r))
	switch {
	case r.QueueOffset >= start || wasReset && r.QueueOffset >= lowest:
	case startPolicyOf(p.Starter) == transport.FromLastOffset:
		life.Fate, life.Detail = transport.FateSkipped, "the group started after it"
	default:
		life.Fate, life.Detail = transport.FateUnknown, "it is older than the group, whose consumer chose for itself where to start"
	}
	return cmp.Or(unlessGone(startErr), err)
}
