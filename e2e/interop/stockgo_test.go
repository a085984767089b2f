//go:build !interop

package interop

import "testing"

// TestStockGoClient is the part of TestScenarios that needs only Go.
func TestStockGoClient(t *testing.T) {
	t.Parallel()
	on, tests := startTminus(t), map[string]func(*testing.T){}
	for _, with := range []client{stockGoClient(t), stockGoTagClient(t)} {
		tests[with.name] = func(t *testing.T) { play(t, on, with) }
	}
	together(t, tests)
}

// stockGoTagClient is the same driver, built with the client's newest tag.
func stockGoTagClient(t *testing.T) client {
	return client{name: "stock-go-2.1.2", family: stockGo, command: buildDriver(t, "stockgo", "-C=gotag", "-tags=gotag"), hasNoFallback: true}
}
