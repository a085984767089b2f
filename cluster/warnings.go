package cluster

import (
	"sync"
	"time"

	"go.uber.org/zap"
)

// warningKind is a condition that an operator should hear of.
type warningKind int

const (
	warnFounding warningKind = iota
	warnMembership
	warnStranger
	warnClock
	warnRoom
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

// warnings holds the conditions that are true now, and logs those that last.
type warnings struct {
	logger *zap.Logger

	mu     sync.Mutex
	active [warningKinds]warning
}

type warning struct {
	text    string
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
	case active.text == "":
		*active = warning{text: problem.Error(), logAt: time.Now().Add(logAfter)}
	default:
		w.renew(active, problem.Error())
	}
}

// raiseFor raises a warning about an event, which nothing will come to clear.
func (w *warnings) raiseFor(d time.Duration, kind warningKind, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active[kind].expires = time.Now().Add(d)
	w.renew(&w.active[kind], text)
}

func (w *warnings) renew(active *warning, text string) {
	if active.text = text; time.Now().After(active.logAt) {
		active.logAt = time.Now().Add(logEvery)
		w.logger.Warn("needs attention", zap.String("problem", text))
	}
}

func (w *warnings) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	texts := []string{}
	for _, active := range w.active {
		if active.text != "" && (active.expires.IsZero() || time.Now().Before(active.expires)) {
			texts = append(texts, active.text)
		}
	}
	return texts
}
