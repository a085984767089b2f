// Package receive applies the commands that hand out messages under leases, and those
// that end leases. Package leases has the table that they change.
//
// The leader reads and filters, and proposes offsets. Each is granted only if the
// cursor or the deadline still allows it, so a stale or repeated proposal hands out
// nothing twice. An expiry is no command: the [Lease] that finds a lease due raises its
// attempt and replaces its token, in one step.
package receive
