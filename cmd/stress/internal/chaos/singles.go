package chaos

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"github.com/vicinity/vicinity/zones"
)

const (
	writers   = 3
	perWriter = 64
)

// singles is a layer to which goroutines make single writes, and now and then a
// batch, while fences run. Each counts upwards round its own IDs. Its writes
// apply in its order, so a snapshot must hold its last numbers with no gap.
type singles struct {
	numbered
	// By writer: the last number written, and that as the tick began.
	last, before [writers]uint64
	total        atomic.Int64
}

func newSingles(index *zones.Index, s positions) (_ *singles, err error) {
	g := new(singles)
	for w := range g.last {
		g.last[w] = perWriter - 1
	}
	g.numbered, err = newNumbered(index, zones.LayerOptions{Name: "chaos counters"}, s, writers*perWriter, func(id uint64) uint64 { return id % perWriter })
	return g, err
}

func (g *singles) write(c *group, rng *rand.Rand, busy func() bool) {
	g.before = g.last
	for w := range writers {
		// A long burst overflows the ring that single writes go to.
		least, rng := 1<<rng.IntN(10), fork(rng)
		c.do("single write", func() error {
			for n := 0; n < least || n < 1024 && busy(); n++ {
				if err := g.next(w, rng.IntN(16) == 0); err != nil {
					return err
				}
				if n%32 == 31 {
					runtime.Gosched()
				}
			}
			return nil
		})
	}
}

func (g *singles) next(w int, batched bool) error {
	g.last[w]++
	n := g.last[w]
	id, box := uint64(w)*perWriter+n%perWriter, g.positions.box(n)
	if !batched {
		g.total.Add(1)
		return g.layer.Update(id, box, n)
	}
	batch := g.layer.Batch()
	defer batch.Discard()
	if err := batch.Update(id, box, n); err != nil {
		return err
	}
	return batch.Commit()
}

// newest returns each writer's last number in a snapshot.
func (g *singles) newest(snap zones.Snapshot) (newest [writers]uint64, _ error) {
	for w := range newest {
		oldest := ^uint64(0)
		for i := range perWriter {
			n, err := g.read(snap, uint64(w*perWriter+i))
			if err != nil {
				return newest, err
			}
			oldest, newest[w] = min(oldest, n), max(newest[w], n)
		}
		if newest[w]-oldest != perWriter-1 {
			return newest, fmt.Errorf("one goroutine's writes are out of order: write %d shows, and write %d does not", newest[w], oldest+perWriter)
		}
	}
	return newest, nil
}

func (g *singles) check(snap zones.Snapshot) error {
	newest, err := g.newest(snap)
	for w, n := range newest {
		if err == nil && (n < g.before[w] || n > g.last[w]) {
			err = fmt.Errorf("the fence took a goroutine's writes up to number %d, and it had made %d before the tick and %d after", n, g.before[w], g.last[w])
		}
	}
	return err
}

// rewind follows a load, which drops the staged writes.
func (g *singles) rewind(snap zones.Snapshot) (err error) {
	g.last, err = g.newest(snap)
	return err
}
