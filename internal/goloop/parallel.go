// Package goloop spreads a loop over plain goroutines. Scenes, peers and the
// verifier use it so that they owe nothing to the scheduler under test.
package goloop

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers returns the number of cores that the process may use now.
func Workers() int { return runtime.GOMAXPROCS(0) }

// For calls fn on consecutive parts of [0, n), each at most chunk long, and
// returns when all are done. Calls with the same worker never overlap, and
// worker is below workers.
func For(workers, n, chunk int, fn func(worker, lo, hi int)) {
	var next atomic.Int64
	drain := func(worker int) {
		for {
			lo := next.Add(int64(chunk)) - int64(chunk)
			if lo >= int64(n) {
				return
			}
			fn(worker, int(lo), min(int(lo)+chunk, n))
		}
	}
	var wg sync.WaitGroup
	for w := 1; w < workers && w*chunk < n; w++ {
		wg.Go(func() { drain(w) })
	}
	drain(0)
	wg.Wait()
}

// Part returns the bounds of part i when [0, n) is cut into equal parts.
func Part(i, parts, n int) (lo, hi int) {
	return int(int64(n) * int64(i) / int64(parts)), int(int64(n) * int64(i+1) / int64(parts))
}
