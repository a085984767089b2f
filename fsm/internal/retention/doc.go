// Package retention owns the removal of messages, and dead letters, which wait for an
// operator.
//
// [Sweep] goes through the commit log once, oldest record first. It removes what
// may go, and keeps the rest where it is. [Expire] comes back to a topic's kept
// messages when they too may go. A segment that the sweep has passed is dropped as
// soon as it keeps nothing, and [Compact] empties one that keeps little.
//
// The leader only says when. What may go is decided here, by the offsets as they
// are when the entry applies, so a leader with old information cannot lose a message.
package retention
