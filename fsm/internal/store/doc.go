// Package store owns the state's files and what is kept of them in memory: the index
// in Pebble and the layout of its keys, the commit log, each queue's slots, and the
// [Tables].
//
// One goroutine writes, through a [Batch], which is atomic and keeps the running hash.
// [Store.Publish] then gives readers a [ReadState], which no later batch changes.
//
// It applies no command. The packages that do are layered above it, each using only
// those before it: meta, leases, groups, messages, receive, retention, topics.
package store
