// Package ops tests what an operator does to a cluster of real processes, and
// what a careless or overeager client does to it.
package ops
