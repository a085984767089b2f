package jepsen

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/variant"
	"github.com/tminusmq/tminus/jepsen/internal/nemesis"
	"github.com/tminusmq/tminus/jepsen/internal/trial"
	"github.com/tminusmq/tminus/transport"
)

// differVariable names a file. The node that finds it removes it, and stores one message wrongly.
const differVariable = "DIFFER_IF_FILE"

// version3 is what a later release might bring: a rule, a command and a setting.
var version3 = []variant.Edit{
	{File: "fsm/command/version.go", Old: "HighestVersion = Version2", New: "HighestVersion = Version2 + 1"},

	{File: "fsm/internal/messages/send.go", Old: "import (", New: `import (env "os"`},
	{File: "fsm/internal/messages/send.go", Old: "	return record.Record{", New: `
		if b.Version >= 3 {
			m.Properties = m.Properties.With("RULES", "3")
		}
		if name := env.Getenv("` + differVariable + `"); name != "" && env.Remove(name) == nil {
			m.Flag++
		}
		return record.Record{`},

	{File: "fsm/command/command.go", Old: "var newCommand = map[kind]func() Command{", New: `
		type Novel struct{}

		func (*Novel) kind() kind        { return 999 }
		func (*Novel) since() Version    { return 3 }
		func (*Novel) Code(*codec.Codec) {}

		var newCommand = map[kind]func() Command{
			999: func() Command { return new(Novel) },`},
	{File: "fsm/apply.go", Old: "import (", New: `import (
		novelcodec "github.com/tminusmq/tminus/fsm/internal/codec"
		novelstore "github.com/tminusmq/tminus/fsm/internal/store"`},
	{File: "fsm/apply.go", Old: "	case *command.Barrier:", New: `
		case *command.Novel:
			b.Put(novelstore.NewKey(0xfe), novelcodec.IntValue(&b.Now))
			return command.Result{}
		case *command.Barrier:`},
	// Its leader tries the command every second, whichever version is active.
	{File: "schedule/retention.go", Old: "		room.logDrops()", New: `
		room.logDrops()
		s.leader.Apply(&command.Novel{})`},

	{File: "fsm/command/settings.go", Old: "var settingRules = []settingRule{", New: `var settingRules = []settingRule{
		{Setting{"novel", "false"}, 3, parseBool(func(*Settings) *bool { return new(bool) })},`},
}

var nextRelease = sync.OnceValues(func() (string, error) {
	return variant.Build("tminus-next", slices.Concat(variant.Skewable, version3)...)
})

func isAt(version int) func(transport.Status) bool {
	return func(s transport.Status) bool { return s.Ready && s.Version == version }
}

// supports accepts a status in which the nodes support versions up to these, in any order.
func supports(highest ...int) func(transport.Status) bool {
	return func(s transport.Status) bool {
		var got []int
		for _, n := range s.Nodes {
			got = append(got, n.HighestVersion)
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), highest)
	}
}

func holdAt(version int) *nemesis.Fault {
	return nemesis.Operate(fmt.Sprint("hold-at-", version), func(ctx context.Context, c *rig.Cluster) error {
		_, err := command(ctx, c, "config", "set", "maxActiveVersion", strconv.Itoa(version))
		return err
	})
}

func expectVersion(version int, highest ...int) *nemesis.Fault {
	return nemesis.Operate(fmt.Sprint("expect-version-", version), func(ctx context.Context, c *rig.Cluster) error {
		return untilStatus(ctx, func(s transport.Status) bool { return isAt(version)(s) && supports(highest...)(s) }, c.Nodes...)
	})
}

func TestAnUpgradeIsHeldBackRolledBackAndFinishedUnderFaults(t *testing.T) {
	t.Parallel()
	old, next := mustBuild(t, product), mustBuild(t, nextRelease)
	var rounds []nemesis.Round
	play := func(first *nemesis.Fault, meanwhile ...string) {
		round := nemesis.Round{Faults: []*nemesis.Fault{first}, Hold: 500 * time.Millisecond, Seed: uint64(len(rounds))}
		for _, name := range meanwhile {
			round.Faults = append(round.Faults, script(t, 1, name)[0].Faults...)
		}
		rounds = append(rounds, round)
	}
	faults := func(text string) { rounds = append(rounds, script(t, 1, text)...) }

	play(nemesis.Reinstall(0, next))
	play(nemesis.Reinstall(1, next), "kill-leader")
	faults("kill-leader pause-leader")
	play(expectVersion(2, 2, 3, 3))
	play(holdAt(2))
	play(nemesis.Reinstall(2, next))
	faults("kill-all")
	play(expectVersion(2, 3, 3, 3))

	play(nemesis.Reinstall(0, old), "kill-in-recovery")
	play(nemesis.Reinstall(1, old))
	play(nemesis.Reinstall(2, old))
	play(expectVersion(2, 2, 2, 2))

	play(holdAt(0))
	play(nemesis.Reinstall(2, next), "kill-leader")
	play(nemesis.Reinstall(1, next))
	play(nemesis.Reinstall(0, next))
	faults("kill-leader")
	play(expectVersion(3, 3, 3, 3))
	faults("kill-all wipe")

	run(t, "upgrade", trial.Plan{Binary: old, Nodes: 3, Seed: 1, Rounds: slices.Values(rounds)}).requireNoViolation(t)
}

func TestNoSendFailsInARollingUpgradeAndOldNodesAreThenRefused(t *testing.T) {
	t.Parallel()
	old, next := mustBuild(t, product), mustBuild(t, nextRelease)
	c := rig.Start(t, rig.Options{Binary: old})
	producer := connect(t, c)
	upgrading, upgraded := context.WithCancel(t.Context())
	defer upgraded()
	var sent []string
	var sender errgroup.Group
	sender.Go(func() error {
		for ; upgrading.Err() == nil; time.Sleep(10 * time.Millisecond) {
			sent = append(sent, strconv.Itoa(len(sent)))
			if _, err := producer.Send(t.Context(), topic, []byte(sent[len(sent)-1]), client.After(time.Second)); err != nil {
				return err
			}
		}
		return nil
	})
	for i, n := range c.Nodes {
		assert.Contains(t, succeed(t, c, "status"), "Version 2 is active")
		require.NoError(t, n.Stop(t.Context()))
		n.Binary = next
		require.NoError(t, c.Start(t.Context()))
		if i == 0 {
			awaitText(t, func() string { return succeed(t, c, "status") }, "(versions 2 to 3)")
		}
	}
	awaitStatus(t, isAt(3), c.Nodes...)
	upgraded()
	require.NoError(t, sender.Wait())
	send(t, producer, "last")
	awaitBodies(t, c, append(sent, "last")...)
	records, err := c.ReadTopic(t.Context(), topic)
	require.NoError(t, err)
	for _, r := range records {
		if want, checked := map[string]string{"0": "", "last": "3"}[string(r.Body)]; checked {
			assert.Equal(t, want, r.Properties.Get("RULES"), "each entry applies by the rules that it was written under")
		}
	}

	latecomer, err := c.Add()
	require.NoError(t, err)
	require.NoError(t, latecomer.Start())
	awaitStatus(t, warns("supports versions 2 to 2, and version 3 is active"), c.Nodes...)
	awaitStatus(t, supports(3, 3, 3), c.Nodes[:3]...)
	latecomer.Kill()

	// It is too late to go back, and trying costs nothing.
	n := c.Nodes[0]
	require.NoError(t, n.Stop(t.Context()))
	id := idIn(t, n)
	n.Binary = old
	require.NoError(t, n.Start())
	require.ErrorContains(t, n.Wait(t.Context()), "exit status 1")
	assert.Contains(t, n.LogTail(1), "a newer release of tminus wrote it; run that one")
	n.Binary = next
	require.NoError(t, n.Start())
	awaitStatus(t, func(s transport.Status) bool { return isAt(3)(s) && s.NodeID == id }, n)
}

// idIn returns the id that a node last logged for itself.
func idIn(t *testing.T, n *rig.Node) string {
	ids := startedAs.FindAllStringSubmatch(n.Log(), -1)
	require.NotEmpty(t, ids)
	return ids[len(ids)-1][1]
}

var startedAs = regexp.MustCompile(`started\s+\{"node": "(\w+)"`)

func TestAReplicaThatDiffersIsRefilled(t *testing.T) {
	t.Parallel()
	markers := t.TempDir()
	c := rig.Start(t, rig.Options{Binary: mustBuild(t, nextRelease), Customize: func(n *rig.Node) {
		n.Env = []string{differVariable + "=" + filepath.Join(markers, n.Name)}
	}})
	producer := connect(t, c)
	var sent []string
	for _, role := range []string{"follower", "leader"} {
		odd, err := c.Leader(t.Context())
		require.NoError(t, err)
		if role == "follower" {
			odd = c.Others(odd)[0]
		}
		id := idIn(t, odd)
		require.NoError(t, os.WriteFile(filepath.Join(markers, odd.Name), nil, 0o600))
		send(t, producer, role)
		sent = append(sent, role)

		awaitText(t, odd.Log, "this replica's state differs from that of")
		awaitStatus(t, func(s transport.Status) bool {
			stray := func(m transport.NodeStatus) bool { return m.ID == id || m.Role == transport.RoleLearner }
			return isCalm(s) && len(s.Nodes) == 3 && !slices.ContainsFunc(s.Nodes, stray)
		}, c.Nodes...)
	}

	awaitBodies(t, c, sent...)
	_, err := c.WaitConverged(t.Context())
	require.NoError(t, err)
	want, err := c.Nodes[0].Fingerprint()
	require.NoError(t, err)
	for _, n := range c.Nodes[1:] {
		got, err := n.Fingerprint()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
