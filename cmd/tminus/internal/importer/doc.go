// Package importer copies a running RocketMQ into tminus. It keeps no state between
// runs: each Raft group stores, with the messages, how far it has had each of
// RocketMQ's queues. So a run may be stopped, repeated, or made from another machine.
//
// RocketMQ goes on meanwhile, and releases what is being copied as pending. A run
// therefore reads each broker in this order:
//
//  1. which groups have members, and then their offsets
//  2. which delayed messages have been released
//  3. where the queues end
//  4. where the parked records end
//
// Every message is then either in a queue or parked, and none that a group without
// members has consumed looks pending. One that is seen in both places, in this run or
// a later one, has one fingerprint, and is stored once.
//
// The queues are copied before the parked records, so that no release in tminus
// comes between their messages, and each group's offset has an exact counterpart. A
// topic's parked records stay behind while a group consumes it in RocketMQ, since
// that group would get them from both brokers.
package importer
