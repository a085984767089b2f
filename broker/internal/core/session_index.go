package core

import (
	"maps"
	"slices"
	"sync"
)

// sessionIndex finds connections by a name that they have given. Each may have several.
type sessionIndex struct {
	mu        sync.Mutex
	byName    map[string]map[*Session]struct{}
	bySession map[*Session][]string
}

func newSessionIndex() *sessionIndex {
	return &sessionIndex{byName: make(map[string]map[*Session]struct{}), bySession: make(map[*Session][]string)}
}

func (x *sessionIndex) add(s *Session, names ...string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, name := range names {
		if _, known := x.byName[name][s]; known || s.ctx.Err() != nil || len(x.bySession[s]) >= maxClientGroups {
			continue
		}
		if x.byName[name] == nil {
			x.byName[name] = make(map[*Session]struct{})
		}
		x.byName[name][s], x.bySession[s] = struct{}{}, append(x.bySession[s], name)
	}
}

// remove forgets those of a connection's names that gone accepts.
func (x *sessionIndex) remove(s *Session, gone func(name string) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.bySession[s] = slices.DeleteFunc(x.bySession[s], func(name string) bool {
		if !gone(name) {
			return false
		}
		delete(x.byName[name], s)
		if len(x.byName[name]) == 0 {
			delete(x.byName, name)
		}
		return true
	})
	if len(x.bySession[s]) == 0 {
		delete(x.bySession, s)
	}
}

// sessions returns the connections that have a name, in an order that varies.
func (x *sessionIndex) sessions(name string) []*Session {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.byName[name]))
}

func (x *sessionIndex) names() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.byName))
}

// firstName returns the first name that a connection gave, or "".
func (x *sessionIndex) firstName(s *Session) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	if names := x.bySession[s]; len(names) > 0 {
		return names[0]
	}
	return ""
}
