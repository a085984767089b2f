// Package wal keeps Raft's entries in segment files, with one sync for each append.
//
// Bolt needs two syncs, and a third for large values. It can tell a write that a power
// loss has torn from one that was damaged later, and a log with one sync must too: the first
// was never acknowledged and is dropped, but the second may hold the only other copy of a
// message. Three things decide it here:
//
//   - The [Manifest] lists the entries that must exist, and where later ones begin.
//   - A segment's first sector says how far it has been synced. That is written after each sync,
//     and reaches the disk with the next, so only a power loss can leave it one append behind.
//   - For that append each sector shows by itself whether it is sound, damaged or unwritten.
//
// Files are used again, since syncing blocks that a file already has costs a third of
// syncing new ones. Each use has a generation, which its sectors carry.
package wal
