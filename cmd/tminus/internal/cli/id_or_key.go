package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// An id and a key are both just words, so one is often given for the other. These add
// to an error that matches [client.ErrNotFound] what would have worked.

// explainMiss is for a command that took an id, or else a key.
func explainMiss(ctx context.Context, c *client.Client, topic string, id []string, key string, err error) error {
	if len(id) == 1 {
		return explainIDMiss(ctx, c, topic, id[0], "give it as --key", err)
	}
	if life, found := lookAgain(ctx, c, topic, key, err); found && !slices.Contains(life.Keys, key) {
		return fmt.Errorf("%w; %.100q is an id, not a key: give it after the topic, without --key", err, key)
	}
	return err
}

func explainLetterMiss(ctx context.Context, c *client.Client, group, id string, err error) error {
	return explainIDMiss(ctx, c, transport.DeadLetterPrefix+group, id, `"tminus deadletter list" shows the ids`, err)
}

func explainIDMiss(ctx context.Context, c *client.Client, topic, id, remedy string, err error) error {
	if life, found := lookAgain(ctx, c, topic, id, err); found && life.ID != id && slices.Contains(life.Keys, id) {
		return fmt.Errorf("%w; %.100q is a key, not an id: %s", err, id, remedy)
	}
	return err
}

func lookAgain(ctx context.Context, c *client.Client, topic, word string, miss error) (transport.Life, bool) {
	if errors.Is(miss, client.ErrNotFound) {
		if page, err := c.Search(ctx, topic, word, "", 1); err == nil && len(page.Lives) > 0 {
			return page.Lives[0], true
		}
	}
	return transport.Life{}, false
}
