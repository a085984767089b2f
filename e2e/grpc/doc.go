// Package grpc tests the gRPC server with real nodes and a plain gRPC client: bad input,
// TLS, and what no SDK can be told to do. The SDKs themselves are tested in e2e/interop.
package grpc
