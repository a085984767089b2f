package fsm

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

// load applies so many messages of 1 KiB, to four queues.
func (r *replica) load(count int, keyed bool, delay func() command.Delay) {
	const perEntry = 256
	body := make([]byte, 1024)
	for sent := 0; sent < count; {
		var sends []command.Command
		for ; len(sends) < perEntry && sent < count; sent++ {
			n := strconv.Itoa(sent)
			properties := record.Properties("").With(record.PropertyUniqueKey, "0A0000010000269400000000"+n)
			if keyed {
				properties = properties.With(record.PropertyKeys, "order-"+n)
			}
			message := command.Message{Properties: properties, Body: body, Delay: delay()}
			sends = append(sends, &command.Send{Queue: command.QueueID{Topic: orders.Topic, ID: int32(sent % 4)}, CreateQueues: 4, Messages: []command.Message{message}})
		}
		require.NoError(r.t, r.commit(encodeEntry(epoch, sends...))[0][0].Err)
		r.log[len(r.log)-1].Data = nil
	}
}

// BenchmarkApply reports what one message costs one replica.
func BenchmarkApply(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	level := func() command.Delay { return command.Delay{Level: 1} }
	timer := func() command.Delay {
		return command.Delay{After: time.Duration(1+random.IntN(1000)) * time.Millisecond}
	}
	instant := func() command.Delay { return command.Delay{After: time.Second} }
	quota := command.Quota{Messages: 1024, Bytes: 2 << 20}
	for _, c := range []struct {
		name    string
		delay   func() command.Delay
		release func(done int) command.Command
	}{
		{"send", func() command.Delay { return command.Delay{} }, nil},
		{"park-level", level, nil},
		{"park-timer", timer, nil},
		{"deliver", level, func(done int) command.Command { return &command.Deliver{Level: 1, From: int64(done), Quota: quota} }},
		{"fire-in-order", instant, func(int) command.Command { return &command.Fire{Topic: orders.Topic, Quota: quota} }},
		{"fire", timer, func(int) command.Command { return &command.Fire{Topic: orders.Topic, Quota: quota} }},
	} {
		for _, keyed := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/key=%t", c.name, keyed), func(b *testing.B) {
				r := newReplica(b, b.TempDir())
				defer r.close()
				r.load(b.N, keyed, c.delay)
				if c.release != nil {
					b.ResetTimer()
					for done := 0; done < b.N; {
						done += r.do(time.Minute, c.release(done)).Count
					}
				}
				b.StopTimer()
			})
		}
	}
}

// BenchmarkBatchOfOne reports what an idle broker pays for a send, which includes
// publishing a View. It should not depend on the size of the tables.
func BenchmarkBatchOfOne(b *testing.B) {
	for _, topics := range []int{1, 5000} {
		b.Run(fmt.Sprint("topics=", topics), func(b *testing.B) {
			r := newReplica(b, b.TempDir())
			defer r.close()
			sends := make([][]byte, topics)
			for i := range sends {
				name := fmt.Sprint("topic-", i)
				sends[i] = encodeEntry(epoch, &command.Send{Queue: command.QueueID{Topic: name}, CreateQueues: 4, Messages: []command.Message{{Body: make([]byte, 1024)}}})
				r.commit(sends[i], encodeEntry(epoch, &command.Join{Group: name, Member: command.Member{ClientID: "one"}}, &command.Join{Group: name, Member: command.Member{ClientID: "two"}}))
			}
			for i := 0; b.Loop(); i++ {
				r.commit(sends[i%topics])
			}
		})
	}
}
