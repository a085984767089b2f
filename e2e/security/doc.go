// Package security tests users, TLS and the keys between nodes, on real processes.
// Package interop does the same for the stock clients.
package security
