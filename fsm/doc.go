// Package fsm is the state that Raft replicates: the commit log, the queues
// that index it, the delay offset table, topics, consumer groups and settings.
//
// The state changes only through [State.Apply], and the same entries give the
// same bytes on every replica, however they are cut into batches. To keep that
// true, applying a command uses no clock, chance, map order or setting of this
// node: the leader stamps the time and its address into each [command.Entry]. A
// command that cannot be carried out changes nothing and says why in its result.
//
// Each entry applies by the rules of the version under which it was written, in
// every release, and [View.Hashes] lets replicas check that they agree.
//
// Readers use the [View] that each batch publishes, and never wait for Apply.
//
// Apply never syncs, because the Raft log is the write-ahead log. What is
// durable here is a [Checkpoint]. [Open] discards everything newer, and the
// caller applies the entries after it again.
//
// The package does not decide when a delayed message is due to be looked at;
// package schedule does. It does decide that the message is released once, and
// not early: see [command.Deliver] and [command.Fire]. Likewise a cancellation
// either comes first or is too late, and says which: see [command.Amend].
//
// This package has the [State], its checkpoints and the [View]. Package command has
// the commands, and apply.go leads from each to its function in an internal package.
package fsm
