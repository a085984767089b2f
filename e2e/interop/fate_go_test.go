//go:build !interop

package interop

import "testing"

func TestFatesOfTheStockGoConsumer(t *testing.T) {
	t.Parallel()
	showFates(t, stockGoClient(t))
}
