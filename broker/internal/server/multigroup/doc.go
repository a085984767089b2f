// Package multigroup lets a server treat a topic as one, however many Raft groups hold it.
//
// It chooses a message's Raft group and queue, names a lease together with its Raft group, and
// carries out the sends that concern more than one. It knows no protocol.
package multigroup
