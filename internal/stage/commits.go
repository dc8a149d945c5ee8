package stage

import (
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/stall"
)

// commits is a queue's submitted batches, and their weight.
type commits struct {
	spread atomic.Pointer[[stripes]commitList] // set once, by the fence
	heavy  atomic.Bool                         // a list is past its lightWeight
	_      [52]byte
	first  commitList
}

type commitList struct {
	top    atomic.Pointer[Batch] // newest first
	weight atomic.Int64          // of those, and in the first list of the late ones too
	taken  int64                 // the fence's: the weight that settle is to take off
	_      [40]byte
}

// lightWeight is what each list may hold while all together hold under half the limit.
func lightWeight(limit int64) int64 { return limit / (2 * (stripes + 1)) }

// add links a batch that has its rank and weight.
func (c *commits) add(p *Pool, b *Batch) {
	list := &c.first
	if lists := c.spread.Load(); lists != nil {
		list = &lists[b.rank/2%stripes]
	}
	weight := list.weight.Add(b.weight)
	p.hook.At(stall.BatchWeighed)
	if weight > lightWeight(p.limit) && !c.heavy.Load() {
		c.heavy.Store(true)
	}
	for {
		// The fence only ever takes the whole list, so a top that left and came
		// back is as good a successor as it was.
		b.next = list.top.Load()
		p.hook.At(stall.BatchLinking)
		if list.top.CompareAndSwap(b.next, b) {
			return
		}
	}
}

func (c *commits) lists(yield func(*commitList) bool) {
	if lists := c.spread.Load(); yield(&c.first) && lists != nil {
		for i := 0; i < stripes && yield(&lists[i]); i++ {
		}
	}
}

func (c *commits) weight() (sum int64) {
	for list := range c.lists {
		sum += list.weight.Load()
	}
	return sum
}

// room returns what is left of the limit, or anything between that and wanted. Far from
// the limit it reads none of the lists, which other cores are writing.
func (c *commits) room(limit, wanted int64) int64 {
	if wanted <= limit/2 && c.spread.Load() != nil && !c.heavy.Load() {
		return wanted
	}
	return limit - c.weight()
}

func (c *commits) spreadOut() {
	if c.spread.Load() == nil {
		c.spread.Store(new([stripes]commitList))
	}
}

// appendAll unlinks every batch, and appends them in about the order of their ranks. Most
// of those are between from and to. The caller then calls settle.
func (c *commits) appendAll(dst []*Batch, from, to uint64) []*Batch {
	n := len(dst)
	if lists := c.spread.Load(); lists != nil {
		var tops [stripes]*Batch
		for i := range lists {
			if lists[i].top.Load() != nil {
				tops[i] = lists[i].top.Swap(nil)
			}
		}
		// Going back through the times takes the lists in turn, so their cache misses overlap.
		for time := to / 2; time > from/2; time-- {
			dst, tops[time%stripes] = lists[time%stripes].unlink(dst, tops[time%stripes], 2*time)
		}
		for i, top := range tops {
			dst, _ = lists[i].unlink(dst, top, 0)
		}
	}
	dst, _ = c.first.unlink(dst, c.first.top.Swap(nil), 0)
	slices.Reverse(dst[n:])
	return dst
}

// unlink appends b and its successors until one ranks below least, which it returns.
func (l *commitList) unlink(dst []*Batch, b *Batch, least uint64) ([]*Batch, *Batch) {
	for ; b != nil && b.rank >= least; b = b.next {
		dst, l.taken = append(dst, b), l.taken+b.weight
		if b.rank == least { // the next would be loaded at once, and waited for
			return dst, b.next
		}
	}
	return dst, b
}

// settle takes the weight of the unlinked batches off the lists, and counts the late
// ones in the place of those that were late before.
func (c *commits) settle(limit int64, late []*Batch) {
	var lateWeight int64
	for _, b := range late {
		lateWeight += b.weight
	}
	c.first.taken -= lateWeight
	for list := range c.lists {
		if list.taken != 0 {
			list.weight.Add(-list.taken)
			list.taken = 0
		}
	}
	// The flag is cleared before the weights are read again, and a commit reads it after
	// adding its own. So one of the two sets it if need be.
	if c.first.taken = lateWeight; c.heavy.Load() && c.light(limit) {
		c.heavy.Store(false)
	}
	if !c.light(limit) {
		c.heavy.Store(true)
	}
}

func (c *commits) light(limit int64) bool {
	for list := range c.lists {
		if list.weight.Load() > lightWeight(limit) {
			return false
		}
	}
	return true
}
