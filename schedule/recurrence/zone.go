package recurrence

import (
	"fmt"
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // for machines that have no zone files
)

// zoneName leaves out what is only a file of one machine, such as "localtime" and "right/UTC".
var zoneName = regexp.MustCompile(`^[A-Z][A-Za-z0-9_+-]{0,31}(/[A-Z][A-Za-z0-9_+-]{0,31}){0,2}$`)

// zones has a *time.Location for each name that was loaded. There are about 600.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location), nil
	}
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the zone %.60q is unknown; give an IANA name, such as Europe/Berlin or UTC", name)
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// instantsOf returns when a zone's clocks first and last show a time, which is given as if
// in UTC. If they jump over it, shown is false, and both are the instant of the jump.
func instantsOf(wall time.Time, zone *time.Location) (first, last time.Time, shown bool) {
	const day = 24 * time.Hour
	before, after := offsetAt(wall.Add(-day), zone), offsetAt(wall.Add(day), zone)
	first, last = wall.Add(-before), wall.Add(-after)
	switch showsFirst, showsLast := offsetAt(first, zone) == before, offsetAt(last, zone) == after; {
	case showsFirst && showsLast:
		return first, last, true
	case showsFirst:
		return first, first, true
	case showsLast:
		return last, last, true
	}
	jump, _ := first.In(zone).ZoneBounds()
	return jump, jump, false
}
