package run

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"time"
)

// Heap is how the process's live heap went in a soak.
type Heap struct {
	// Early and Late are the lowest samples of the second and the last quarter.
	// The first quarter is left to growing buffers, and a leak raises the lowest.
	Early   uint64 `json:"early_bytes"`
	Late    uint64 `json:"late_bytes"`
	Samples int    `json:"samples"`
	// Flat allows growth of a tenth, or of a mebibyte if that is more.
	Flat bool `json:"flat"`
}

// heapWatch samples the live heap at even intervals, in constant space.
type heapWatch struct {
	every, next time.Duration
	samples     []uint64
}

const (
	leastSamples, mostSamples = 8, 128
	// heapWarmUp is the ticks in which pools still fill, however long they take.
	heapWarmUp = 100
)

func newHeapWatch(duration time.Duration) *heapWatch {
	return &heapWatch{every: min(duration/40, 5*time.Second), samples: make([]uint64, 0, mostSamples)}
}

// sample is called between ticks, which keeps its collections out of their times.
func (h *heapWatch) sample(elapsed time.Duration) {
	if h.every == 0 || elapsed < h.next {
		return
	}
	start := time.Now()
	runtime.GC()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	h.add(live[0].Value.Uint64())
	h.next = elapsed + max(h.every, 5*time.Since(start))
}

func (h *heapWatch) add(live uint64) {
	if h.samples = append(h.samples, live); len(h.samples) == mostSamples {
		for i := range mostSamples / 2 {
			h.samples[i] = min(h.samples[2*i], h.samples[2*i+1])
		}
		h.samples, h.every = h.samples[:mostSamples/2], 2*h.every
	}
}

// verdict is nil if the soak was too short to tell.
func (h *heapWatch) verdict() *Heap {
	n := len(h.samples)
	if n < leastSamples {
		return nil
	}
	early, late := slices.Min(h.samples[n/4:n/2]), slices.Min(h.samples[n-n/4:])
	return &Heap{Early: early, Late: late, Samples: n, Flat: late <= early+max(early/10, 1<<20)}
}
