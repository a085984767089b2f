// Package record is a message's stored form, with its properties and its ids.
//
// The commit log holds each [Record] in the form that RocketMQ's pull replies
// carry, so a pull copies bytes and decodes nothing. The decoders return an error
// for bad input, and never panic.
package record
