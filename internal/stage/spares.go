package stage

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/freelist"
	"github.com/vicinity/vicinity/internal/parallel"
)

// What more than fewWorkers workers use spreadLeast times in a tick is spread over
// stripes, so that they do not all write one cache line.
const (
	fewWorkers  = 4
	spreadLeast = 64
	stripes     = 64
)

// spares keeps about as many spare items as recent ticks have used. It does not matter
// which list an item is on, since get tries them all.
type spares[T any] struct {
	spread   atomic.Pointer[[stripes]freelist.List[T]] // set once, by the fence
	least    int
	keep     atomic.Int64 // beyond least; written by the fence
	returned atomic.Int64 // by this fence
	first    freelist.List[T]
}

func (s *spares[T]) list(stripe int) *freelist.List[T] {
	if lists := s.spread.Load(); lists != nil {
		return &lists[stripe%stripes]
	}
	return &s.first
}

func (s *spares[T]) get() *T {
	if lists := s.spread.Load(); lists != nil {
		for i, home := 0, parallel.Home()%stripes; i < stripes; i++ {
			if list := &lists[home^i]; list.Len() > 0 {
				if item := list.Get(); item != nil {
					return item
				}
			}
		}
	}
	return s.first.Get()
}

// offer keeps an item that no fence took, if there is room.
func (s *spares[T]) offer(item *T) {
	list, room := s.list(parallel.Home()), s.least+int(s.keep.Load())
	if list != &s.first {
		room = s.least + room/stripes
	}
	if list.Len() < room {
		list.Put(item)
	}
}

func (s *spares[T]) len() int {
	n := s.first.Len()
	if lists := s.spread.Load(); lists != nil {
		for i := range lists {
			n += lists[i].Len()
		}
	}
	return n
}

func (s *spares[T]) drop(n int) {
	for range n {
		s.get()
	}
}

// adapt follows a rise in demand at once, and a fall over some dozens of ticks.
func (s *spares[T]) adapt(maySpread bool) {
	keep, returned := s.keep.Load(), s.returned.Load()
	steady := returned > 0 && keep == returned+returned/4
	if keep|returned != 0 {
		keep = max(returned+returned/4, keep-(keep+15)/16)
		s.keep.Store(keep)
		s.returned.Store(0)
	}
	if !steady { // counting them reads every stripe
		s.drop(s.len() - s.least - int(keep))
	}
	if maySpread && returned >= spreadLeast && s.spread.Load() == nil {
		lists := new([stripes]freelist.List[T])
		for i := range lists {
			lists[i].Hook = s.first.Hook
		}
		s.spread.Store(lists)
	}
}
