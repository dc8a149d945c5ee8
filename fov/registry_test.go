package fov

import (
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
