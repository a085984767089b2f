// Package bench measures clusters of real processes. Run it on a quiet machine:
//
//	go test ./bench -run '^$' -bench Lateness -benchtime 15000x
package bench
