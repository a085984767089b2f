// Package scale tests clusters of several Raft groups, on real processes: topics
// that span them, and groups that are added, drained, removed, lost and found.
// It also takes one group to its limits.
package scale
