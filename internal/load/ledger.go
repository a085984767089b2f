package load

import (
	"encoding/binary"
	"hash/crc32"
	"sync"
	"time"
)

// A body starts with a checksum of the rest, its number and its due time.
const stampBytes = 4 + 8 + 8

// stamp marks a body. due counts from the start of the run.
func stamp(body []byte, number int64, due time.Duration) {
	binary.BigEndian.PutUint64(body[4:], uint64(number))
	binary.BigEndian.PutUint64(body[12:], uint64(due))
	binary.BigEndian.PutUint32(body, crc32.ChecksumIEEE(body[4:]))
}

func readStamp(body []byte) (number int64, due time.Duration, intact bool) {
	if len(body) < stampBytes || binary.BigEndian.Uint32(body) != crc32.ChecksumIEEE(body[4:]) {
		return 0, 0, false
	}
	return int64(binary.BigEndian.Uint64(body[4:])), time.Duration(binary.BigEndian.Uint64(body[12:])), true
}

// messageState is what is known of one message. It can arrive before its acknowledgement.
type messageState uint8

const (
	acknowledged messageState = 1 << iota
	received
)

// clockResolution excuses a message that is early only because brokers count in
// whole milliseconds.
const clockResolution = time.Millisecond

// ledger is the checker: it follows each message of a run from send to receipt.
// Its times count from the start of the run.
type ledger struct {
	mu     sync.Mutex     // guards all; held while calling nothing
	states []messageState // by number
	runningTotals

	latency, lateness samples
}

// runningTotals are the ledger's running totals.
type runningTotals struct {
	Tally
	received     int64 // duplicates and damaged bodies included
	failedInARow int
	lastAnswer   time.Duration
	lastReceipt  time.Duration
}

// issue numbers so many new messages, and returns the first number.
func (l *ledger) issue(count int) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.states = append(l.states, make([]messageState, count)...)
	return int64(len(l.states) - count)
}

// answer notes the broker's answer to a send of count messages.
func (l *ledger) answer(first int64, count int, began, now time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastAnswer = now
	if err != nil {
		if l.Failed == 0 {
			l.FirstFailure = err.Error()
		}
		l.Failed += int64(count)
		l.failedInARow++
		return
	}
	l.failedInARow = 0
	l.Acknowledged += int64(count)
	l.latency.add(began, now-began)
	for number := first; number < first+int64(count); number++ {
		l.states[number] |= acknowledged
		if l.states[number]&received == 0 {
			l.Missing++
		}
	}
}

// receive notes a body that a consumer got. timed says whether the consumer was
// waiting for it, so that its lateness means something.
func (l *ledger) receive(body []byte, now time.Duration, timed bool) {
	number, due, intact := readStamp(body)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.received++
	switch {
	case !intact || uint64(number) >= uint64(len(l.states)):
		l.Damaged++
	case l.states[number]&received != 0:
		l.Duplicates++
	default:
		l.lastReceipt = now
		l.states[number] |= received
		if l.states[number]&acknowledged != 0 {
			l.Missing--
		}
		if now < due-clockResolution {
			l.Early++
		}
		if timed {
			l.lateness.add(due, now-due)
		}
	}
}

func (l *ledger) totals() runningTotals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.runningTotals
}

func (l *ledger) percentiles() (latency, lateness Percentiles) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latency.percentiles(), l.lateness.percentiles()
}
