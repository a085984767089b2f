package core

import (
	"fmt"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// fateSentences has each fate, the most pressing first.
var fateSentences = []struct {
	fate   transport.Fate
	format string
}{
	{transport.FateDropped, "It was removed while %s still waited for it."},
	{transport.FateDead, "Given up on by %s."},
	{transport.FateRetrying, "It failed in %s, and will be tried again."},
	{transport.FateInFlight, "It has been handed to %s, and is not acknowledged yet."},
	{transport.FateWaiting, "It is in its queue, waiting for %s."},
	{transport.FateUnknown, "It is not known whether %s consumed it."},
	{transport.FateSkipped, "Skipped by %s."},
	{transport.FateConsumed, "Consumed by %s."},
	{transport.FateBroadcast, "Broadcast to %s."},
	{transport.FateFiltered, "Filtered out by %s."},
}

// summarize makes the headline of a delivered message from its groups' fates, so that the two agree.
func summarize(groups []transport.GroupLife, s scope) (first transport.Fate, summary string) {
	switch {
	case len(groups) == 0 && s.isLimited():
		return "", "It is in its queue, and no group that you may see reads the topic."
	case len(groups) == 0:
		return "", "It is in its queue, and no group reads the topic."
	}
	names := map[transport.Fate][]string{}
	for _, g := range groups {
		names[g.Fate] = append(names[g.Fate], g.Group)
	}
	if len(names[transport.FateConsumed]) == len(groups) && !s.isLimited() {
		return transport.FateConsumed, "Every group that wants it has committed it."
	}
	var sentences []string
	for _, f := range fateSentences {
		if names[f.fate] == nil {
			continue
		} else if first == "" {
			first = f.fate
		}
		sentences = append(sentences, fmt.Sprintf(f.format, strings.Join(names[f.fate], ", ")))
	}
	return first, strings.Join(sentences, " ")
}
