// Package usertest tests the client package and the command line as their users
// meet them: against real "tminus serve" processes.
//
// Most tests share one three-node cluster, each on a topic and group of its own.
// Those that lose replies reach a single node through a proxy, and those that
// kill or pause a leader have a cluster to themselves.
package usertest
