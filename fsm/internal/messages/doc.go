// Package messages owns a message from its send until it is in its queue or has been
// cancelled: delay levels, timers, half messages, the keys that find them, and the
// receipts that make a repeat safe.
//
// Each delayed message has one [Delayed] entry, through which it is released, moved
// or cancelled. So it ends exactly once. Package schedule decides when to look at
// it, and package retention when it leaves its queue.
package messages
