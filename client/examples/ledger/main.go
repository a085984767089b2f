// Command ledger keeps each account's entries in order, from sender to handler.
//
// The sends are asynchronous and the accounts are handled in parallel, yet no
// withdrawal passes the deposit that covers it.
//
// Start a cluster with "make run", then:
//
//	go run ./client/examples/ledger
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"sync"

	"github.com/tminusmq/tminus/client"
)

const topic = "ledger"

type entry struct {
	Account string `json:"account"`
	Cents   int    `json:"cents"`
}

var entries = []entry{{"ada", 500}, {"bob", 100}, {"ada", -200}, {"bob", -100}, {"ada", -250}}

func record(ctx context.Context, c *client.Client) error {
	var sends []*client.Future
	for _, e := range entries {
		body, err := json.Marshal(e)
		if err != nil {
			return err
		}
		sends = append(sends, c.SendAsync(ctx, topic, body, client.OrderKey(e.Account)))
	}
	for _, send := range sends {
		if _, err := send.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func settle(ctx context.Context, c *client.Client) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex // handlers of different queues run at once
	balances, left := map[string]int{}, len(entries)

	return c.Consume(ctx, topic, "accounts", func(_ context.Context, m *client.Message) error {
		var e entry
		if err := json.Unmarshal(m.Body, &e); err != nil {
			return fmt.Errorf("%w: %w", client.ErrGiveUp, err) // no retry would fix it
		}
		mu.Lock()
		defer mu.Unlock()
		balances[e.Account] += e.Cents
		fmt.Printf("%s %+d = %d\n", e.Account, e.Cents, balances[e.Account])
		left--
		if left == 0 {
			stop() // a real service would go on
		}
		return nil
	}, client.Orderly())
}

func run(ctx context.Context, server string) error {
	c, err := client.New([]string{server})
	if err != nil {
		return err
	}
	defer c.Close()
	if err := record(ctx, c); err != nil {
		return err
	}
	return settle(ctx, c)
}

func main() {
	server := flag.String("server", "127.0.0.1:9876", "a node of the cluster")
	flag.Parse()
	if err := run(context.Background(), *server); err != nil {
		log.Fatal(err)
	}
}
