package fov

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnIDIsNotFreeUntilItsRemovalIsPending(t *testing.T) {
	g := newRegistry()
	g.put(1, &spec{}, 0)
	o, _ := g.byID.Load(1)
	o.mu.Lock() // holds the removal up just before it is enqueued
	removed := make(chan error)
	go func() { removed <- g.remove(1) }()
	time.Sleep(20 * time.Millisecond)
	_, taken := g.byID.Load(1)
	o.mu.Unlock()
	if err := <-removed; err != nil || !taken {
		t.Errorf("the ID was taken: %v; error %v", taken, err)
	}
}

// A removal that finds the observer comes after its one Put, so it must last.
func TestARemovalThatMeetsTheFirstPutLasts(t *testing.T) {
	const observers = 50_000
	g := newRegistry()
	var removed atomic.Uint64
	var putter sync.WaitGroup
	putter.Go(func() {
		for id := range uint64(observers) {
			for g.put(id, &spec{}, 0); removed.Load() <= id; {
				runtime.Gosched()
			}
		}
	})
	for id := range uint64(observers) {
		for g.remove(id) != nil {
			runtime.Gosched()
		}
		removed.Add(1)
	}
	if putter.Wait(); g.byID.Size() != 0 {
		t.Errorf("%d observers came back", g.byID.Size())
	}
}
