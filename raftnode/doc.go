// Package raftnode replicates package fsm with hashicorp/raft.
//
// A [Node] owns one data directory and the port on which nodes talk to each
// other. While it leads, and has applied all that earlier leaders committed, it
// offers a [Term]: the only way to propose a command or change the membership.
//
// Each proposal ends in one of three ways. It is applied, and has a result. It
// fails with [ErrNotLeader], and never will be applied. Or it fails with
// [ErrOutcomeUnknown], and the next leader may still apply it.
//
// The package does not decide who should be in the Raft group, or what time it is;
// package cluster does.
//
// A node scrubs its files, and replaces a damaged record by a peer's copy. For any
// other damage, and when a file cannot be written, it logs the cause at zap's fatal
// level, which ends the process. After damage the next [Open] may fail with an
// [*UnusableError], by which the node is refilled as a new member.
package raftnode
