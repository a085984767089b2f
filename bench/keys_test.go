package bench

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
)

func connectTo(b *testing.B, cluster *rig.Cluster) *client.Client {
	c, err := client.New(cluster.Addrs())
	require.NoError(b, err)
	b.Cleanup(c.Close)
	return c
}

// BenchmarkManyKeys reports the longest that one client's send or timer waits, while
// another stores timers with as many keys as are allowed, and those are released.
func BenchmarkManyKeys(b *testing.B) {
	const batches, batchMessages, messageKeys = 8, 64, 1024
	cluster := rig.Start(b, rig.Options{})
	heavy, bystander := connectTo(b, cluster), connectTo(b, cluster)
	for _, topic := range []string{"heavy", "bystander"} {
		require.NoError(b, heavy.CreateTopic(b.Context(), topic, 1))
	}
	var worstSend, worstTimer time.Duration
	for round := range b.N {
		loading, loaded := context.WithCancel(b.Context())
		var load errgroup.Group
		due := time.Now().Add(10 * time.Second)
		for batchNumber := range batches {
			var batch client.Batch
			for message := range batchMessages {
				keys := make([]string, messageKeys)
				for i := range keys {
					keys[i] = strconv.FormatInt(int64((i*batchMessages+message)*batches+batchNumber), 36)
				}
				batch.Add([]byte("x"), client.Keys(keys...), client.At(due))
			}
			load.Go(func() error {
				_, err := heavy.SendBatch(b.Context(), "heavy", &batch)
				return err
			})
		}
		load.Go(func() error {
			defer loaded()
			return rig.Until(b.Context(), func(ctx context.Context) error {
				report, err := heavy.Topic(ctx, "heavy")
				if err == nil && report.Total < int64((round+1)*batches*batchMessages) {
					err = fmt.Errorf("%d have been released", report.Total)
				}
				return err
			})
		})
		var timers []string
		for ; loading.Err() == nil; time.Sleep(20 * time.Millisecond) {
			began := time.Now()
			receipt, err := bystander.Send(b.Context(), "bystander", []byte("x"), client.After(100*time.Millisecond))
			require.NoError(b, err)
			worstSend, timers = max(worstSend, time.Since(began)), append(timers, receipt.ID)
		}
		require.NoError(b, load.Wait())
		for _, id := range timers {
			lives, err := bystander.Life(b.Context(), "bystander", id)
			require.NoError(b, err)
			worstTimer = max(worstTimer, time.Duration(lives[0].LateMillis)*time.Millisecond)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(worstSend.Milliseconds()), "worst-send-ms")
	b.ReportMetric(float64(worstTimer.Milliseconds()), "worst-lateness-ms")
}

// BenchmarkReplace has 32 connections replace timers, all under one key or each
// send under its own.
func BenchmarkReplace(b *testing.B) {
	const connections = 32
	for name, keyOf := range map[string]func(send int64) string{
		"one-key":       func(int64) string { return "lot" },
		"distinct-keys": func(send int64) string { return fmt.Sprint("lot-", send) },
	} {
		b.Run(name, func(b *testing.B) {
			cluster := rig.Start(b, rig.Options{})
			require.NoError(b, cluster.CreateTopic(b.Context(), "hammers", 1))
			var sends atomic.Int64
			var senders errgroup.Group
			b.ResetTimer()
			for range connections {
				c := connectTo(b, cluster)
				senders.Go(func() (err error) {
					for send := sends.Add(1); send <= int64(b.N) && err == nil; send = sends.Add(1) {
						_, err = c.Send(b.Context(), "hammers", []byte("bid"), client.After(time.Hour), client.Replace(keyOf(send)))
					}
					return err
				})
			}
			require.NoError(b, senders.Wait())
			b.StopTimer()
		})
	}
}
