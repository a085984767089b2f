package routing

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/gossip"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

const (
	groups       = 17
	groupSize    = 3
	sharedTopics = 10_000
	idleTime     = 20 * time.Second // spans two exchanges of whole views
)

// member is a node without its Raft replica: real gossip, a real route table, and
// real fetches over TCP. The benchmark plays the part of the elections.
type member struct {
	fixed  gossip.NodeMeta
	term   atomic.Uint64
	table  *atomic.Pointer[Table] // its group's
	routes *RouteTable
}

func (m *member) meta() gossip.NodeMeta {
	meta := m.fixed
	if meta.Term = m.term.Load(); meta.Term > 0 {
		meta.Table = m.table.Load().Version()
	}
	return meta
}

func (m *member) groups() (all []Broker) {
	for _, s := range m.routes.RemoteBrokers() {
		all = append(all, s.Broker())
	}
	return all
}

// start runs a member until the benchmark ends, and returns its gossip address.
func (m *member) start(b *testing.B, join []string) string {
	ctx, directory := b.Context(), new(gossip.Directory)
	peers, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	require.NoError(b, spare.Close())
	address := spare.Addr().(*net.TCPAddr).AddrPort()
	m.fixed.PeerAddress = peers.Addr().String()
	pool, err := gossip.Start(gossip.Config{Listen: address, Advertise: address, Key: make([]byte, 32), NodeMeta: m.meta, Logger: zap.NewNop()}, directory)
	require.NoError(b, err)
	m.routes = New(Config{BrokerName: m.fixed.BrokerName, Directory: directory, Logger: zap.NewNop(),
		Dial: func(ctx context.Context, leader gossip.NodeMeta) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", leader.PeerAddress)
		}})
	go m.routes.Run(ctx)
	go pool.Announce(ctx)
	go func() {
		for socket, err := peers.Accept(); err == nil; socket, err = peers.Accept() {
			go Serve(ctx, socket, m.table.Load(), nil)
		}
	}()
	var closing sync.WaitGroup // all leave at once, and the benchmark waits for them
	closing.Go(func() {
		<-ctx.Done()
		_, _ = pool.Close(), peers.Close()
	})
	b.Cleanup(closing.Wait)
	pool.Join(ctx, join)
	return address.String()
}

// untilAll returns how long it takes until a condition holds for every member.
func untilAll(b *testing.B, members []*member, holds func(*member) bool) time.Duration {
	began := time.Now()
	for waiting := slices.Clone(members); len(waiting) > 0; waiting = slices.DeleteFunc(waiting, holds) {
		require.Less(b, time.Since(began), time.Minute)
		time.Sleep(5 * time.Millisecond)
	}
	return time.Since(began)
}

// usage is what this process has spent, and what has crossed loopback, headers included.
type usage struct {
	cpu   time.Duration
	bytes float64
}

func usageNow(b *testing.B) usage {
	text, err := os.ReadFile("/proc/net/dev")
	_, counts, found := strings.Cut(string(text), " lo:")
	if err != nil || !found {
		b.Skip("this needs Linux's count of loopback traffic")
	}
	bytes, err := strconv.ParseFloat(strings.Fields(counts)[0], 64)
	require.NoError(b, err)
	var spent syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &spent))
	return usage{time.Duration(spent.Utime.Nano() + spent.Stime.Nano()), bytes}
}

// BenchmarkSpread measures how long news takes to reach the routes of the last
// member, and what that costs each. Nothing else may use loopback meanwhile.
func BenchmarkSpread(b *testing.B) {
	topics := numbered(sharedTopics)
	tables, table := make([]atomic.Pointer[Table], groups), NewTable(met, topics)
	var members []*member
	var seeds []string
	for i := range groups * groupSize {
		name := fmt.Sprint("broker-", i/groupSize)
		m := &member{table: &tables[i/groupSize], fixed: gossip.NodeMeta{
			NodeID: fmt.Sprintf("%012x", i), BrokerName: name, ClusterID: name, ClientAddress: fmt.Sprintf("node%d.example.com:9876", i),
		}}
		m.table.Store(table)
		if i%groupSize == 0 {
			m.term.Store(1)
		}
		members, seeds = append(members, m), append(seeds, m.start(b, seeds[:min(i, groupSize)]))
	}
	inStep := func(m *member) bool {
		all := m.routes.RemoteBrokers()
		return len(all) == groups-1 && !slices.ContainsFunc(all, func(s RemoteBroker) bool { return s.Table.Version() != table.Version() })
	}
	b.Log("the pool has formed after", untilAll(b, members, inStep))

	// quiet waits until gossip has said all that it will, and only its routine remains.
	quiet := func() {
		const window, pingBytes = 300 * time.Millisecond, 400
		began := time.Now()
		for before := (usage{}); usageNow(b).bytes-before.bytes > float64(len(members)*pingBytes); time.Sleep(window) {
			require.Less(b, time.Since(began), time.Minute, "something else is using loopback")
			before = usageNow(b)
		}
	}
	quiet()
	before := usageNow(b)
	time.Sleep(idleTime)
	after, memberSeconds := usageNow(b), float64(len(members))*idleTime.Seconds()
	b.ReportMetric((after.bytes-before.bytes)/memberSeconds, "idle-B/s/member")
	b.ReportMetric(100*(after.cpu-before.cpu).Seconds()/memberSeconds, "idle-%core/member")

	report := func(name string, trials int, trial func(group int) time.Duration) {
		var times []time.Duration
		before := usageNow(b)
		for group := range trials {
			times = append(times, trial(group))
		}
		quiet()
		slices.Sort(times)
		b.ReportMetric(float64(times[trials/2].Milliseconds()), name+"-median-ms")
		b.ReportMetric(float64(times[trials-1].Milliseconds()), name+"-max-ms")
		b.ReportMetric((usageNow(b).bytes-before.bytes)/1024/float64(trials*len(members)), name+"-KiB/member")
	}
	report("leader", 11, func(group int) time.Duration {
		successor := members[group*groupSize+1] // the old leader keeps its claim, as one that was killed does
		successor.term.Store(2)
		return untilAll(b, members, func(m *member) bool {
			return m.table == successor.table || slices.ContainsFunc(Route(m.groups(), topics[0].Topic).Brokers,
				func(broker transport.RouteBroker) bool { return broker.Addresses[0] == successor.fixed.ClientAddress })
		})
	})
	report("topic", 5, func(group int) time.Duration {
		added := command.SharedTopic{Topic: command.NewTopic(fmt.Sprint("new-", group), 4)}
		topics = append(topics, added)
		table = NewTable(met, topics)
		tables[group].Store(table)
		took := untilAll(b, members, func(m *member) bool {
			_, routed := Find(m.groups(), added.Name)
			return routed || m.table == &tables[group]
		})
		// Every group then adopts it. Routes do not wait for that, but it is part of the cost.
		for i := range tables {
			tables[i].Store(table)
		}
		untilAll(b, members, inStep)
		return took
	})
	b.ReportMetric(0, "ns/op")
}

// BenchmarkTable measures what the largest table costs its leader, and a node that has none yet.
func BenchmarkTable(b *testing.B) {
	topics := numbered(100_000)
	b.Run("make", func(b *testing.B) {
		for b.Loop() {
			NewTable(met, topics)
		}
	})
	table := NewTable(met, topics)
	for name, old := range map[string]*Table{"fetch all": nil, "fetch one more": NewTable(met, topics[1:])} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, bytes, err := fetchFrom(b, table, old)
				require.NoError(b, err)
				b.ReportMetric(float64(bytes)/1024, "KiB")
			}
		})
	}
}
