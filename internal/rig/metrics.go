package rig

import (
	"io"
	"net/http"
)

// Metrics returns the node's page of metrics, or why it cannot be had.
func (n *Node) Metrics() string {
	reply, err := (&http.Client{Timeout: WaitLimit}).Get(n.URL("/metrics"))
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close() //nolint:errcheck // it was only read
	page, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return string(page)
}
