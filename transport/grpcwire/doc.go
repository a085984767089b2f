// Package grpcwire is the part of RocketMQ 5's gRPC protocol that tminus speaks:
// messaging.proto, and the code generated from it. It has no behaviour.
//
// Names, numbers and types are those that the SDKs put on the wire, and a test in
// e2e/interop compares them with an SDK's own. A field that is left out arrives as
// an unknown field, and a call that is left out gets gRPC's UNIMPLEMENTED.
//
// A program cannot link both this package and RocketMQ's Go SDK, because they
// register the same names with protobuf.
//
// After a change to messaging.proto, run "go generate". It needs only Go.
package grpcwire

//go:generate go run github.com/bufbuild/buf/cmd/buf@v1.76.0 generate
