// Package groups owns consumer groups: their members, subscriptions, offsets, resets,
// policies and queue locks, and whether each pulls a topic or receives it.
//
// It reads the slots of queues, but no message. [ConsumersOf] tells retention who
// still waits for one.
package groups
