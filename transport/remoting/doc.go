// Package remoting speaks Remoting, RocketMQ's binary TCP protocol.
//
// It owns the bytes on the wire and nothing else. A [Frame] is one request or
// reply, and a [Header] is the typed form of a frame's fields. A [Conn] sends and
// receives frames in both directions, and matches replies to calls.
//
// Every decoder here takes bytes from strangers: it returns an error for bad
// input, never panics, and allocates in proportion to the bytes that arrived,
// not to the lengths that they claim.
package remoting
