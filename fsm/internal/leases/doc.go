// Package leases is the table of the messages that groups have been given, and have
// not acknowledged. Package receive applies the commands that fill it.
//
// A group has a [store.Cursor] in each queue that it receives, and a [Lease] for each open
// message before the cursor. Memory holds only the cursors. A lease has one more key, which
// orders it by deadline: among its queue's, where the next poll finds it, or, for a last
// attempt, among all last attempts, where the leader finds it although nobody polls.
//
// The group's offset is kept at its first open message. So retention, and a change back
// to pulling, skip nothing that was not acknowledged.
package leases
