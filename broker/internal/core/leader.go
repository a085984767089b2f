package core

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/schedule"
	"github.com/tminusmq/tminus/transport/record"
)

// leader is this node for as long as one term lasts.
type leader struct {
	*Node
	log       Log
	members   *members
	holders   *holders
	receivers *receivers
	producers *producers
	clients   *sessionIndex // by client id
	absent    *absentProducers
	webhooks  webhooks

	broadcastResets  broadcastResets
	flows            flows
	duplicateQueries duplicates[KeyRequest]
	duplicateResets  duplicates[ResetRequest]

	// groupSettings is held from the reading of a group's settings until their change is applied.
	groupSettings sync.Mutex

	waitingKeys  *semaphore.Weighted
	pausedGroups pausedGroups
	rates        rates
	uncountedOut atomic.Int64 // messages that polls have returned, and the log has not been told of
	countedDay   command.Day  // used by countTraffic alone

	// scans admits the pulls that go on searching after a page with no match.
	// They share a part of the processors, and starve nobody.
	scans chan struct{}
	// reports does the same for lists, counts and searches.
	reports chan struct{}
}

// Lead serves the whole Raft group's sessions, and runs the timers, until a term ends.
func (n *Node) Lead(log Log) {
	if err := n.prepareLock(log); err != nil {
		log.End() // the next leader tries again
		return
	}
	holders, err := n.state.View().Holders()
	if err != nil {
		log.End()
		return
	}
	l := &leader{
		Node: n, log: log,
		members:      newMembers(n.state, log, n.logger, time.Now()),
		holders:      newHolders(holders, log, time.Now()),
		receivers:    &receivers{since: n.cluster.Now(), sets: make(map[GroupTopic]*pollSet)},
		producers:    newProducers(),
		clients:      newSessionIndex(),
		flows:        flows{since: time.Now()},
		absent:       &absentProducers{byGroup: make(map[string]absence)},
		webhooks:     webhooks{byGroup: make(map[string]*webhookWorker)},
		waitingKeys:  semaphore.NewWeighted(maxWaitingKeys),
		pausedGroups: pausedGroups{underWay: make(map[string]int)},
		reports:      make(chan struct{}, max(2, runtime.GOMAXPROCS(0)/2)),
		scans:        make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
	}
	stopMeasuring := n.meter.Lead(l)
	defer stopMeasuring()
	n.leading.Store(l)
	defer n.leading.Store(nil)

	var posting sync.WaitGroup
	defer posting.Wait()
	posting.Go(l.runWebhooks)

	options := schedule.Options{CheckInterval: n.config.TransactionCheckInterval, MaxChecks: int(n.config.TransactionCheckMax), Logger: n.logger}
	schedule.Run(log.Context(), n.state, scheduled{log, n.cluster, l.producers, l.absent}, options)
}

// scheduled implements schedule.Leader.
type scheduled struct {
	Log
	Cluster
	producers *producers
	absent    *absentProducers
}

func (s scheduled) CheckBack(half record.Record) bool {
	asked := s.producers.checkBack(half)
	s.absent.note(half, asked, s.Now())
	return asked
}
