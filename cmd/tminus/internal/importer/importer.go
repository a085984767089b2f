package importer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/internal/peer"
	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/remoting"
)

// parallelism is how many queues are read at once.
const parallelism = 8

// Options say what to import, and where to.
type Options struct {
	Source *source.Cluster
	Target *client.Client
	Dialer remoting.Dialer // as that of Target

	Exclude []string // patterns of topics, as for [path.Match]
	DryRun  bool
}

// Importer makes one run at a time.
type Importer struct {
	Options
	pool *peer.Pool

	// These spare a later run what an earlier one has read and waited for.
	parked    map[string]*parkedState // by log
	consumers map[string][]string     // the groups that had members, by broker name

	read, toRead atomic.Int64
}

// New connects to nothing yet.
func New(options Options) *Importer {
	return &Importer{Options: options, pool: peer.NewPool(options.Dialer), parked: map[string]*parkedState{}, consumers: map[string][]string{}}
}

// Close closes the importer's own connections.
func (i *Importer) Close() { i.pool.Close() }

// Progress counts the records that the run has read, and all that it knows it has to.
func (i *Importer) Progress() (read, total int64) { return i.read.Load(), i.toRead.Load() }

// run is the state of one run.
type run struct {
	*Importer
	*reporter

	brokers    []*broker
	raftGroups []*raftGroup
	topics     map[string]*topic // by their names in tminus
}

// Run copies what tminus does not have yet. It goes on past a topic or a message that
// cannot be carried, and the report names those. It stops if either side is unavailable.
func (i *Importer) Run(ctx context.Context) (*Report, error) { return i.run(ctx, true) }

// CatchUp is a [Importer.Run] that is cheap enough to be repeated all the time. Its
// report has nothing of tminus's side, and of RocketMQ's pending messages only the new.
func (i *Importer) CatchUp(ctx context.Context) (*Report, error) { return i.run(ctx, false) }

func (i *Importer) run(ctx context.Context, compares bool) (*Report, error) {
	i.read.Store(0)
	i.toRead.Store(0)
	r := &run{Importer: i, reporter: newReporter(i.DryRun), topics: map[string]*topic{}}
	for _, step := range []func(context.Context) error{r.findRaftGroups, r.surveyBrokers, r.createGroups, r.placeTopics, r.copyQueues, r.copyParked} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.summarize()
	if compares {
		if err := r.readBack(ctx); err != nil {
			return nil, fmt.Errorf("read tminus's side for the report: %w", err)
		}
	}
	return r.finish(), nil
}

// each works on some items at once, until one fails.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

// tolerate reports a failure as an omission, unless the rest of the run would fail too.
func (r *run) tolerate(ctx context.Context, what string, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, outcome.ErrUnavailable) {
		return err
	}
	r.omit(what, "%v", err)
	return nil
}
