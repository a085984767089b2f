package core

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/transport"
)

// webhooks are the workers of one term.
type webhooks struct {
	mu      sync.Mutex
	byGroup map[string]*webhookWorker // each that has yet to end
}

func (ws *webhooks) failureOf(group string) string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byGroup[group]; w != nil {
		return w.lastFailure()
	}
	return ""
}

// runWebhooks keeps one worker running for each webhook in the state, until the term ends.
func (l *leader) runWebhooks() {
	var workers sync.WaitGroup
	defer workers.Wait()
	term, ended := l.log.Context(), make(chan struct{}, 1)
	for {
		changed := l.state.WatchMetadata()
		wanted, err := l.state.View().Webhooks()
		if err != nil {
			return // the node is stopping
		}
		shareConnections(wanted, filelimit.Current().Webhooks)
		for _, w := range l.reconcileWebhooks(wanted) {
			workers.Go(func() {
				w.run()
				l.webhooks.remove(w.group)
				select {
				case ended <- struct{}{}:
				default:
				}
			})
		}
		select {
		case <-changed:
		case <-ended:
		case <-term.Done():
			return
		}
	}
}

// shareConnections scales the webhooks' concurrency down, if together they ask for more than there
// is. Each keeps a part of its own, so a target that hangs holds up no other.
func shareConnections(webhooks map[string]transport.Webhook, connections int) {
	asked := 0
	for _, w := range webhooks {
		asked += w.Concurrency
	}
	if asked <= connections {
		return
	}
	spare := max(connections-len(webhooks), 0)
	for group, w := range webhooks {
		w.Concurrency = 1 + (w.Concurrency-1)*spare/max(asked-len(webhooks), 1)
		webhooks[group] = w
	}
}

// reconcileWebhooks stops the workers that are out of date, and returns those to start. A group's
// new worker starts only when its old one has ended, so that the bound on concurrency holds.
func (l *leader) reconcileWebhooks(wanted map[string]transport.Webhook) (added []*webhookWorker) {
	ws := &l.webhooks
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for group, w := range ws.byGroup {
		if wanted[group] != w.webhook || l.KnownPolicy(group).FIFO != w.fifo {
			w.stop()
		}
	}
	for group, webhook := range wanted {
		if ws.byGroup[group] == nil {
			w := &webhookWorker{leader: l, group: group, webhook: webhook, fifo: l.KnownPolicy(group).FIFO, logger: l.logger.With(zap.String("group", group))}
			w.polling, w.stop = context.WithCancel(l.log.Context())
			ws.byGroup[group], added = w, append(added, w)
		}
	}
	return added
}

func (ws *webhooks) remove(group string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.byGroup, group)
}
