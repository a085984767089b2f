// Package jepsen tries to break the product's promises from outside, in the
// manner of Jepsen's queue tests and etcd's robustness tests.
//
// A trial runs real "tminus serve" processes under load, injects faults,
// records what clients saw, and checks that record. The processes, the network and the
// disks come from the top-level internal, and the rest is under this one:
//
//	workload  produces, consumes, retries and commits
//	leaseload sends, receives and acknowledges through gRPC
//	nemesis   injects the faults on a seeded schedule
//	history   is the record
//	check     judges it
//	report    draws it
//	trial     puts these together
//
// Plain "go test" runs a short pass, and shows that planted bugs are caught.
// "make jepsen" runs long. See README.md.
package jepsen
