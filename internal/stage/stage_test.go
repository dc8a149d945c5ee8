package stage

import (
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/write"
)

type inline struct{}

func (inline) Workers() int                            { return 1 }
func (inline) Run(n, _ int, body func(lo, hi, at int)) { body(0, n, 0) }

type fixture struct {
	*Queue
	t    *testing.T
	hook stall.Hook
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	f.Queue = NewPool(&f.hook, 1<<20).NewQueue()
	return f
}

func (f *fixture) singles(id uint64, n int) {
	for range n {
		if !f.Write(&write.Write{ID: id}) {
			f.t.Fatal("refused")
		}
	}
}

func (f *fixture) batch(id uint64) {
	b := f.pool.Begin()
	if !f.Extend(b, 1) {
		f.t.Fatal("refused")
	}
	b.Last.Append(write.OpPut, id, &geom.Box{}, 0)
	f.Submit(b)
}

func (f *fixture) take(limit uint64) (ids []uint64) {
	for _, c := range f.Take(inline{}, limit) {
		ids = append(ids, c.IDs()...)
	}
	f.pool.Recycle([]*Queue{f.Queue})
	slices.Sort(ids)
	return ids
}

func (f *fixture) elements() (n int) {
	for _, s := range f.shards.Load().all {
		for r := s.ring.Load(); r != nil; r = r.older.Load() {
			n += len(r.elements)
		}
	}
	return n
}

func TestWritesAfterTheCutWaitForTheNext(t *testing.T) {
	f := newFixture(t)
	f.batch(1)
	f.singles(2, 1)
	limit := f.pool.BeginFence()
	f.singles(3, 1)
	f.batch(4)
	first, waiting := f.take(limit), f.Len()
	if second := f.take(f.pool.BeginFence()); !slices.Equal(first, []uint64{1, 2}) || !slices.Equal(second, []uint64{3, 4}) || waiting == 0 || f.Len() != 0 {
		t.Errorf("took %v, left %d, then took %v and left %d", first, waiting, second, f.Len())
	}
}

func TestStoppedWriterCostsOneRing(t *testing.T) {
	f := newFixture(t)
	f.hook.Set(func(p stall.Point) {
		if p != stall.RingClaimed {
			return
		}
		f.hook.Set(nil)
		for range 1000 {
			f.singles(1, 10)
			if n := len(f.take(f.pool.BeginFence())); n != 10 || f.elements() > 3*minRing {
				t.Fatalf("took %d writes from %d elements", n, f.elements())
			}
		}
	})
	f.singles(1, 1)
	if n := len(f.take(f.pool.BeginFence())); n != 1 || f.elements() != 2*minRing {
		t.Errorf("took %d writes, and kept %d elements", n, f.elements())
	}
}

func TestRingsShrinkAfterABurst(t *testing.T) {
	for _, trickle := range []int{0, 1} {
		f := newFixture(t)
		f.singles(1, 10_000)
		taken := 0
		const fences = 8 * ringIdle
		for range fences {
			f.singles(1, trickle)
			taken += len(f.take(f.pool.BeginFence()))
		}
		if taken != 10_000+fences*trickle || f.elements() > minRing {
			t.Errorf("took %d writes, and kept %d elements", taken, f.elements())
		}
	}
}
