// Package groups tests what a cluster does to look after consumer groups: resets,
// departures, protection from slow consumers and the daily counts, each through a
// failover. It holds only tests.
package groups
