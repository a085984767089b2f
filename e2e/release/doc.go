// Package release tests what leaves the repository: the archives of "make dist",
// an install from a clone, and the data that an earlier release has written.
//
// The tests read the README and run the commands that they find there, so those
// cannot go stale. The commands name fixed ports, so they run in a sandbox, which
// needs root.
//
// Each folder under testdata is a fixture: data directories or a backup, and a list
// of what was acknowledged to their writer. The nodes that open one have their clocks
// set to when it was written, so it never expires. Never rewrite one that a release
// has shipped with. When the format changes, add those of a stopped node, a killed
// cluster and a backup, which takes GNU tar:
//
//	TMINUS_BINARY=RELEASE go test ./e2e/release -count=1 -run TestFixtures -write-fixtures NAME
package release
