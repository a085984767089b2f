package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Metrics returns the node's page of metrics, or why it cannot be had.
func (n *Node) Metrics() string {
	ctx, cancel := context.WithTimeout(context.Background(), WaitLimit)
	defer cancel()
	page, err := n.scrape(ctx)
	if err != nil {
		return err.Error()
	}
	return page
}

// Metric returns the value of one of the node's metrics that has no labels.
func (n *Node) Metric(ctx context.Context, name string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	page, err := n.scrape(ctx)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(page) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("%s does not serve %s", n, name)
}

func (n *Node) scrape(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL("/metrics"), nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
