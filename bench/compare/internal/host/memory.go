package host

import (
	"fmt"
	"os"
	"sync"
	"time"
)

const sampleInterval = 100 * time.Millisecond

// Memory is the most that a process had resident.
type Memory struct {
	// OwnMiB is anonymous memory: heaps, stacks and buffers.
	OwnMiB float64 `json:"ownMiB"`
	// ResidentMiB adds mapped files. The kernel can drop those, and a process that
	// reads and writes its files is not charged for the same pages.
	ResidentMiB float64 `json:"residentMiB"`
}

// Watch samples the memory of processes until it is stopped.
type Watch struct {
	samples []sample
	stop    func()
}

type sample struct {
	at     time.Time
	memory []Memory
}

// WatchMemory starts a [Watch].
func WatchMemory(pids []int) *Watch {
	stopping := make(chan struct{})
	var sampler sync.WaitGroup
	w := &Watch{stop: sync.OnceFunc(func() {
		close(stopping)
		sampler.Wait()
	})}
	sampler.Go(func() {
		for tick := time.Tick(sampleInterval); ; {
			w.samples = append(w.samples, takeSample(pids))
			select {
			case <-tick:
			case <-stopping:
				return
			}
		}
	})
	return w
}

func takeSample(pids []int) sample {
	s := sample{at: time.Now(), memory: make([]Memory, len(pids))}
	for i, pid := range pids {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // the load reports a node that has ended
		s.memory[i] = Memory{OwnMiB: mebibytes(status, "RssAnon"), ResidentMiB: mebibytes(status, "VmRSS")}
	}
	return s
}

// Stop ends the watch, and returns each process's peaks up to the given time.
func (w *Watch) Stop(until time.Time) []Memory {
	w.stop()
	peaks := make([]Memory, len(w.samples[0].memory))
	for _, s := range w.samples {
		if s.at.After(until) {
			break
		}
		for i, m := range s.memory {
			peaks[i] = Memory{max(peaks[i].OwnMiB, m.OwnMiB), max(peaks[i].ResidentMiB, m.ResidentMiB)}
		}
	}
	return peaks
}
