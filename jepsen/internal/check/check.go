// Package check judges a history against the product's promises.
//
// Each checker has a name and one idea. All allow both endings of an operation
// whose outcome is unknown. None trusts the broker's word where a client's own
// observation will do.
package check

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// Name names a checker, by the anomaly that it looks for.
type Name string

// The checkers.
const (
	Lost              Name = "lost"
	Duplicated        Name = "duplicated"
	Early             Name = "early"
	Invented          Name = "invented-or-altered"
	OutOfOrder        Name = "out-of-order"
	TwoValues         Name = "two-values"
	RefusedAppears    Name = "refused-appears"
	OffsetWentBack    Name = "offset-went-back"
	ReplicasDiffer    Name = "replicas-differ"
	Miscounted        Name = "miscounted"
	WrongTime         Name = "wrong-time"
	WrongAnswer       Name = "wrong-answer"
	BrokenTransaction Name = "broken-transaction"
	TrimmedEarly      Name = "trimmed-early"
	Unconsumed        Name = "unconsumed"
	Incident          Name = "incident"
	Vacuous           Name = "vacuous"
)

// checker judges one view of a history.
type checker[Subject any] struct {
	name    Name
	promise string
	check   func(Subject, *Verdict)
}

var checkers = []checker[*subject]{
	{Lost, "A message that was acknowledged or read is in its queue at the end.", checkLost},
	{Duplicated, "No message is in two places.", checkDuplicated},
	{Early, "No message is stored or read before its delay has run out.", checkEarly},
	{Invented, "Whatever is read was sent, with that body, tag and keys, to that queue.", checkInvented},
	{OutOfOrder, "Messages of one level reach a queue in the order they were accepted.", checkOrder},
	{TwoValues, "An offset of a queue names one message, whoever asks and whenever.", checkTwoValues},
	{RefusedAppears, "A refused message never appears.", checkRefused},
	{OffsetWentBack, "Commits and queries of a consumer offset are linearizable.", checkOffsets},
	{ReplicasDiffer, "All commit logs hold the same bytes at the end.", checkReplicas},
	{Miscounted, "In each level, accepted = pending + delivered.", checkCounts},
	{WrongTime, "Due times and store times follow the true clock, whatever one node's says.", checkTime},
	{WrongAnswer, "A message's cancels, moves and delivery are linearizable, so each answer is final.", checkAmendments},
	{BrokenTransaction, "A half message appears if its transaction commits, only then, and not before.", checkTransactions},
	{TrimmedEarly, "Retention removes no message before its time.", checkTrims},
	{Unconsumed, "A consumer group handles each message, and again after a failure.", checkConsumed},
	{Incident, "No node panics, ends without cause, hides damage or fails to recover.", checkIncidents},
	{Vacuous, "Every fault landed, and the workload did real work.", checkVacuous},
}

// maxExamples keeps the verdict on a badly broken run readable.
const maxExamples = 5

// Verdict is one checker's finding.
type Verdict struct {
	Checker    Name
	Promise    string
	Examined   int // how many things it looked at
	Violations int
	Examples   []string // the first few violations, in words
}

// expect counts one thing as examined, and as a violation unless ok.
func (v *Verdict) expect(ok bool, format string, args ...any) {
	v.Examined++
	if ok {
		return
	}
	v.Violations++
	if len(v.Examples) < maxExamples {
		v.Examples = append(v.Examples, fmt.Sprintf(format, args...))
	}
}

// Verdicts are the findings of all checkers.
type Verdicts []Verdict

// Failed names the checkers that found violations.
func (vs Verdicts) Failed() []Name {
	var names []Name
	for _, v := range vs {
		if v.Violations > 0 {
			names = append(names, v.Checker)
		}
	}
	return names
}

// String lists the violations.
func (vs Verdicts) String() string {
	var text []byte
	for _, v := range vs {
		if v.Violations > 0 {
			text = fmt.Appendf(text, "%s: %d of %d\n", v.Checker, v.Violations, v.Examined)
			for _, example := range v.Examples {
				text = fmt.Appendf(text, "  %s\n", example)
			}
		}
	}
	return string(text)
}

// subject is a history with the views that several checkers share.
type subject struct {
	*history.History
	final      history.Final // empty if the history has none; its queues include what was trimmed
	sends      map[string]*history.Send
	allReads   []history.Read // those during the run, then the final ones
	firstReads map[string]history.Read
}

// All runs every checker.
func All(h *history.History) Verdicts { return slices.Concat(Remoting(h), Leases(h), Scheduler(h)) }

// Leases runs the checkers of the lease workload, if the history has that.
func Leases(h *history.History) Verdicts {
	if h.Leases.MaxAttempts == 0 {
		return nil
	}
	return judge(leaseCheckers, newLeaseSubject(h))
}

// Remoting runs the checkers of single messages, offsets and nodes.
func Remoting(h *history.History) Verdicts {
	s := &subject{History: h, sends: h.SendsByID()}
	if h.Final != nil {
		s.final = *h.Final
	}
	s.allReads = slices.Concat(h.Reads, s.final.Queues)
	s.firstReads = make(map[string]history.Read)
	for _, r := range slices.Backward(s.allReads) {
		s.firstReads[r.ID] = r
	}
	if h.Final != nil {
		s.final.Queues = withTrimmed(h)
	}
	return judge(checkers, s)
}

func judge[Subject any](checkers []checker[Subject], s Subject) Verdicts {
	verdicts := make(Verdicts, len(checkers))
	for i, c := range checkers {
		verdicts[i] = Verdict{Checker: c.name, Promise: c.promise}
		c.check(s, &verdicts[i])
	}
	return verdicts
}
