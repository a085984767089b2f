//go:build !linux

package rocketmq

import "errors"

// Isolate fails, because only Linux has network namespaces.
func Isolate() error {
	return errors.New("network namespaces need Linux")
}

// Isolated reports false, because [Isolate] cannot succeed here.
func Isolated() bool { return false }
