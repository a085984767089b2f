// Package cluster turns nodes into a Raft group, and keeps it in shape.
//
// Three sources tell a node about the others, each trusted for one thing.
// Gossip says who exists, and where. A probe, sent to each peer a few times a
// second, says how it is: its clock, its disk, its configuration file, how far
// it has come. Only Raft says who is a member, and who leads.
//
// From these the package bootstraps the group, takes in new nodes and drops those
// they replace, decides whether a leader is fit to serve, and answers what a
// RocketMQ name server would: where a topic's queues are.
//
// Nodes with another broker name are another Raft group in the same pool. The
// groups share no log. Each leader publishes a table of its topics, and adopts
// those of the others, so that every topic spans every group.
package cluster
