package cluster

import (
	"errors"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

// warningKind is a condition that an operator should hear of.
type warningKind int

const (
	warnBootstrap warningKind = iota
	warnAddress
	warnMembership
	warnForeignNode
	warnClock
	warnStep
	warnHold
	warnVersion
	warnHashes
	warnRoom
	warnFullness
	warnUnread
	warnHalfMessages
	warnCommit
	warnReplication
	warnSettings
	warnNeighbours
	warnLevels
	warningKinds
)

const (
	// logAfter keeps conditions that pass by themselves, as at a start, out of the log.
	logAfter = time.Second
	logEvery = time.Minute
)

// namedError is a problem together with the consumer groups and topics that are behind it,
// whose names not every user may learn.
type namedError struct {
	problem, names string
}

func (e namedError) Error() string { return strings.TrimSpace(e.problem + " " + e.names) }

// WithoutNames returns the text of a problem for a user who may not monitor.
func WithoutNames(problem error) string {
	if named, ok := errors.AsType[namedError](problem); ok {
		return named.problem
	}
	return problem.Error()
}

// WarnOfHalfMessages raises a warning that names absent producer groups, or clears
// it if names is empty.
func (n *Node) WarnOfHalfMessages(names string) {
	var problem error
	if names != "" {
		problem = namedError{"half messages wait for a producer group that is not connected; " +
			"start one of its producers, or roll them back with tminus pending cancel.", names}
	}
	n.warnings.set(warnHalfMessages, problem)
}

// warnings holds the conditions that are true now, and logs those that last.
type warnings struct {
	logger *zap.Logger

	mu     sync.Mutex
	active [warningKinds]warning
}

type warning struct {
	problem error
	logAt   time.Time
	expires time.Time // zero for one that lasts until it is cleared
}

// set raises a warning, or clears it if problem is nil.
func (w *warnings) set(kind warningKind, problem error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch active := &w.active[kind]; {
	case problem == nil:
		*active = warning{}
	case active.problem == nil:
		*active = warning{problem: problem, logAt: time.Now().Add(logAfter)}
	default:
		w.renew(active, problem)
	}
}

// raiseFor raises a warning about an event, which nothing will come to clear.
func (w *warnings) raiseFor(d time.Duration, kind warningKind, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active[kind].expires = time.Now().Add(d)
	w.renew(&w.active[kind], errors.New(text))
}

func (w *warnings) renew(active *warning, problem error) {
	active.problem = problem
	if time.Now().After(active.logAt) {
		active.logAt = time.Now().Add(logEvery)
		w.logger.Warn("needs attention", zap.String("problem", problem.Error()))
	}
}

func (w *warnings) list(withNames bool) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	texts := []string{}
	for _, active := range w.active {
		switch {
		case active.problem == nil || !active.expires.IsZero() && time.Now().After(active.expires):
		case withNames:
			texts = append(texts, active.problem.Error())
		default:
			texts = append(texts, WithoutNames(active.problem))
		}
	}
	return texts
}
