// Package meta owns what a Raft group knows apart from its messages and consumers:
// settings and the active version, users, the other Raft groups, the counts of
// traffic, and the creation of topics.
package meta
