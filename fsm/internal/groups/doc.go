// Package groups owns consumer groups: their members, subscriptions, offsets, resets
// and queue locks.
//
// It reads the slots of queues, but no message. [ConsumersOf] tells retention who
// still waits for one.
package groups
