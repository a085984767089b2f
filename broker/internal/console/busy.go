package console

import "net/http"

// Busy answers a request that the node has no room for, and has done nothing about.
func Busy(w http.ResponseWriter, cause error) {
	fail(w, refusal(http.StatusServiceUnavailable, codeUnavailable, "%v", cause))
}
