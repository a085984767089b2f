// Package bench measures clusters of real processes. README.md says how to run it.
package bench
