package usertest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runExample runs one of the client's example programs, and returns its lines.
func runExample(t *testing.T, name string, args ...string) []string {
	args = append([]string{"run", "github.com/tminusmq/tminus/client/examples/" + name, "-server", shared.Nodes[0].Addr()}, args...)
	return strings.Split(strings.TrimSpace(newCommand(t, "go", args...).ends(0)), "\n")
}

func TestUnpaidOrderExample(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"order-1 is paid, and ships", "order-2 is unpaid, and is closed", "order-2 is paid too late, and is refunded"},
		runExample(t, "unpaidorder", "-time-to-pay", "200ms"))
}

func TestAuctionExample(t *testing.T) {
	t.Parallel()
	// On a busy machine the hammer may fall between two bids.
	lines := runExample(t, "auction", "-quiet", "1s")
	require.GreaterOrEqual(t, len(lines), 2)
	last := len(lines) - 1
	assert.Equal(t, []string{"going to ada for 100", "going to bob for 110", "going to ada for 120"}[:last], lines[:last])
	assert.Equal(t, strings.Replace(lines[last-1], "going", "sold", 1), lines[last])
}

func TestLedgerExample(t *testing.T) {
	t.Parallel()
	lines := runExample(t, "ledger")
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:3], b[:3]) })
	assert.Equal(t, []string{"ada +500 = 500", "ada -200 = 300", "ada -250 = 50", "bob +100 = 100", "bob -100 = 0"}, lines)
}
