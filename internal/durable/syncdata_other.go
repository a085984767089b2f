//go:build !linux

package durable

import "os"

// SyncData syncs a file.
func SyncData(file *os.File) error { return file.Sync() }
