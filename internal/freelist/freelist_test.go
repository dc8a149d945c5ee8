package freelist_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/internal/freelist"
	"github.com/vicinity/vicinity/internal/stall"
)

func filled(n int) *freelist.List[int] {
	l := &freelist.List[int]{Hook: new(stall.Hook)}
	for range n {
		l.Put(new(int))
	}
	return l
}

// drain empties l, and returns the number of items and the sum of their values.
func drain(t *testing.T, l *freelist.List[int]) (n, sum int) {
	seen := map[*int]bool{}
	for item := l.Get(); item != nil; item = l.Get() {
		if seen[item] {
			t.Fatal("an item came out twice")
		}
		seen[item], sum = true, sum+*item
	}
	if l.Len() != 0 {
		t.Errorf("an empty list has length %d", l.Len())
	}
	return len(seen), sum
}

func TestEachItemHasOneOwner(t *testing.T) {
	const items, goroutines, rounds = 10, 4, 3000
	l := filled(items)
	l.Hook.Set(func(stall.Point) {
		if rand.IntN(4) == 0 {
			runtime.Gosched()
		}
	})
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for range rounds {
				a, b := l.Get(), l.Get()
				*a++
				*b++
				l.Put(a)
				l.Put(b)
			}
		})
	}
	all.Wait()
	if n, sum := drain(t, l); n != items || sum != 2*goroutines*rounds {
		t.Errorf("%d items were used %d times", n, sum)
	}
}

func TestItemsSurviveARaceToGrow(t *testing.T) {
	const goroutines, each = 4, 300
	for range 200 {
		l := filled(0)
		var all sync.WaitGroup
		for range goroutines {
			all.Go(func() {
				for range each {
					l.Put(new(1))
				}
			})
		}
		all.Wait()
		if n, sum := drain(t, l); n != goroutines*each || sum != n {
			t.Fatalf("%d items, which add up to %d", n, sum)
		}
	}
}

func TestPopSurvivesItsTopLeavingAndComingBack(t *testing.T) {
	l := filled(4)
	beside := l.Get() // the others are on the stack
	l.Hook.Set(func(stall.Point) {
		l.Hook.Set(nil)
		// The top node ends up on top again, and its successor is gone.
		top := l.Get()
		l.Hook.Set(func(p stall.Point) {
			if p == stall.PoolMoving {
				l.Hook.Set(nil)
				l.Put(beside)
				l.Put(top)
			}
		})
		l.Get()
	})
	if l.Get() == nil {
		t.Fatal("nothing came out")
	}
	if n, _ := drain(t, l); n != 2 {
		t.Errorf("%d items left, want 2", n)
	}
}

func TestWarmListDoesNotAllocate(t *testing.T) {
	l := filled(100)
	if allocs := testing.AllocsPerRun(1000, func() { l.Put(l.Get()) }); allocs != 0 || l.Len() != 100 {
		t.Errorf("%v allocations, length %d", allocs, l.Len())
	}
}
