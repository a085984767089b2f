package console

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
)

func (s scene) testSearchPages(t *testing.T) {
	key := client.Keys("crowded")
	cancelled := []string{s.send(t, "searched", "x", key, client.After(time.Hour)).ID, s.send(t, "searched", "x", key, client.After(time.Hour)).ID}
	_, err := s.client.Cancel(t.Context(), "searched", client.ByKey("crowded"))
	require.NoError(t, err)
	pending := s.send(t, "searched", "x", key, client.After(time.Hour)).ID
	for range 50 {
		s.send(t, "searched", "x", key)
	}
	const cards = "document.querySelectorAll('.life').length"
	page := s.open(t, "/messages?q=crowded")
	page.See("no group reads the topic", "Next page")
	assert.Equal(t, 50, browser.Eval[int](page, cards))
	page.Click("Next page →")
	page.See(cancelled[0], cancelled[1], pending, "It will never be delivered.", "First page")
	assert.Equal(t, 3, browser.Eval[int](page, cards))
}
