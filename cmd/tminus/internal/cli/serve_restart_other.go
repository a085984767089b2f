//go:build !linux

package cli

// keepParentDeathSignal has nothing to keep: only Linux has such a signal.
func keepParentDeathSignal() error { return nil }
