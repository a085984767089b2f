//go:build interop

package interop

import "testing"

func TestFatesOfTheJavaConsumer(t *testing.T) {
	t.Parallel()
	showFates(t, javaClient(t, "java-5", java5))
}
