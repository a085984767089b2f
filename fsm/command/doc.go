// Package command owns what goes into the Raft log and what comes back: the
// commands, the values that they carry, their encoding, [Entry] and [Result].
//
// It has the checks that need no state, such as [Topic.Check] and [ParseSetting], and
// opens no file. Each command's comment says what it does; package fsm does it.
//
// Entries that a release wrote must mean the same for ever. So a command of
// [Version1] never changes its fields, a later one only gains fields, and testdata
// has the bytes of each.
package command
