package trigger

import (
	"runtime"
	"sync"
	"testing"
)

// Some readers still hold the plain lock while others take the spread one.
func TestLookupLockExcludesWhileItSpreads(t *testing.T) {
	const readers, each = 4, 50
	for range 100 {
		var l lookupLock
		for range manyReads - 2 {
			l.RUnlock(l.RLock())
		}
		first := l.RLock() // the last before it spreads
		var all sync.WaitGroup
		var writing bool
		for range readers {
			all.Go(func() {
				for range each {
					token := l.RLock()
					if runtime.Gosched(); writing {
						t.Error("a reader is inside with a writer")
					}
					l.RUnlock(token)
				}
			})
		}
		for l.spread.Load() == nil {
			runtime.Gosched()
		}
		all.Go(func() {
			for range each {
				l.Lock()
				writing = true
				runtime.Gosched()
				writing = false
				l.Unlock()
			}
		})
		if runtime.Gosched(); writing {
			t.Error("the first reader is inside with a writer")
		}
		l.RUnlock(first)
		all.Wait()
	}
}
