// Command tminusgo is the driver of tminus's own client package. Its one
// argument is the list of name servers, separated by semicolons.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

func main() {
	nameServers := strings.Split(os.Args[1], ";")
	sender, err := connect(nameServers)
	if err == nil {
		err = driver.Serve(own{nameServers, sender})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func connect(nameServers []string) (*client.Client, error) {
	return client.New(nameServers, client.WithLogger(slog.Default()))
}

type own struct {
	nameServers []string
	sender      *client.Client
}

func (o own) Send(send driver.Send) ([]driver.Receipt, error) {
	sent, err := o.send(context.Background(), send)
	receipts := make([]driver.Receipt, len(sent))
	for i, r := range sent {
		receipts[i] = driver.Receipt{ID: r.ID, OffsetID: r.OffsetID, Queue: int32(r.Queue)}
	}
	return receipts, err
}

func (o own) send(ctx context.Context, send driver.Send) (receipts []client.Receipt, err error) {
	var batch client.Batch
	for _, m := range send.Messages {
		var receipt client.Receipt
		switch body, options := []byte(m.Body), sendOptions(m); send.Mode {
		case driver.Sync:
			receipt, err = o.sender.Send(ctx, send.Topic, body, options...)
		case driver.Async:
			receipt, err = o.sender.SendAsync(ctx, send.Topic, body, options...).Wait()
		case driver.Batch:
			batch.Add(body, options...)
		case driver.OneWay, driver.Transactional:
			err = fmt.Errorf("send in the mode %s: %w", send.Mode, errors.ErrUnsupported)
		}
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	if send.Mode == driver.Batch {
		return o.sender.SendBatch(ctx, send.Topic, &batch)
	}
	return receipts, nil
}

func sendOptions(m driver.Outgoing) []client.SendOption {
	var options []client.SendOption
	if m.Tag != "" {
		options = append(options, client.Tag(m.Tag))
	}
	if len(m.Keys) > 0 {
		options = append(options, client.Keys(m.Keys...))
	}
	if m.DelayLevel != 0 {
		options = append(options, client.Level(m.DelayLevel))
	}
	if after := time.Duration(m.AfterSeconds)*time.Second + time.Duration(m.AfterMillis)*time.Millisecond; after != 0 {
		options = append(options, client.After(after))
	}
	if m.AtMillis != 0 {
		options = append(options, client.At(time.UnixMilli(m.AtMillis)))
	}
	if m.OrderKey != "" {
		options = append(options, client.OrderKey(m.OrderKey))
	}
	for name, value := range m.Properties {
		options = append(options, client.Property(name, value))
	}
	return options
}

var errAskedToFail = errors.New("this message asks to fail")

// Subscribe returns before Consume can have failed, so a failure goes to the
// log at once, and is also what stop returns.
func (o own) Subscribe(sub driver.Subscription, report func(driver.Delivery)) (stop func() error, err error) {
	c, err := connect(o.nameServers)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		err := c.Consume(ctx, sub.Topic, sub.Group, func(_ context.Context, m *client.Message) error {
			d := describe(m)
			report(d)
			if d.Fails() {
				return errAskedToFail
			}
			return nil
		}, consumeOptions(sub)...)
		if err != nil {
			log.Printf("%s ended: %v", sub.Member, err)
		}
		ended <- err
	}()
	return func() error {
		defer c.Close()
		cancel()
		return <-ended
	}, nil
}

func consumeOptions(sub driver.Subscription) []client.ConsumeOption {
	var options []client.ConsumeOption
	if sub.SQL != "" {
		options = append(options, client.MatchSQL(sub.SQL))
	} else if sub.Tags != "*" {
		options = append(options, client.MatchTags(strings.Split(sub.Tags, " || ")...))
	}
	if sub.Style == driver.Orderly {
		options = append(options, client.Orderly())
	}
	if sub.Style == driver.Broadcast {
		options = append(options, client.Broadcast(""))
	}
	if sub.Start == driver.FromLast {
		options = append(options, client.FromLast())
	}
	if sub.Start == driver.FromTime {
		options = append(options, client.FromTime(time.UnixMilli(sub.StartMillis)))
	}
	if sub.MaxRetries > 0 {
		options = append(options, client.MaxRetries(sub.MaxRetries))
	}
	return options
}

func (o own) Lookup(lookup driver.Lookup) ([]driver.Delivery, error) {
	ctx := context.Background()
	if lookup.Index == driver.ByID {
		m, err := o.sender.Lookup(ctx, lookup.Topic, lookup.Value)
		if err != nil {
			return nil, err
		}
		return []driver.Delivery{describe(m)}, nil
	}
	messages, err := o.sender.LookupKey(ctx, lookup.Topic, lookup.Value)
	found := make([]driver.Delivery, len(messages))
	for i, m := range messages {
		found[i] = describe(m)
	}
	return found, err
}

func describe(m *client.Message) driver.Delivery {
	return driver.Delivery{
		Topic:      m.Topic,
		ID:         m.ID,
		Body:       string(m.Body),
		Tag:        m.Tag,
		Keys:       m.Keys,
		Properties: m.Properties,
		Queue:      int32(m.Queue),
		Retries:    m.Retries,
	}
}
