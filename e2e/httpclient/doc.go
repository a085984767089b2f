// Package httpclient tests tminus as a program that has only HTTP uses it, and beside it a stock
// producer that has only properties. Each HTTP request that
// succeeds, and each reply, is checked against the OpenAPI document that the node serves.
package httpclient
