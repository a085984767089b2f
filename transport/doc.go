// Package transport is what callers and nodes say to each other, in no protocol:
// reports, errors, and the names of topics and groups.
//
// Package record has a message's stored form, and package remoting the wire.
package transport
