// Package celltest runs a world of cells over any transport, checks every
// result against brute force, and kills and restarts cells from their saves.
package celltest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// An entry's box is a function of the tick, so the truth is known whatever the
// cells go through. It circles a home, and so stays within the reach of every
// cell that ever owns it, unless it is one of the jumpers.
const (
	side   = 100
	orbit  = 6
	reach  = 2*orbit + 2
	wholly = 0 // the ID of the observer that sees everything
)

// Options describe a run.
type Options struct {
	Seed      uint64
	Entries   int
	Jumpers   int // so many of them change homes every few ticks
	Observers int // in each cell
	NX, NY    int
	Deadline  time.Duration
	Pace      time.Duration // the least that a tick takes
	// Transport connects one run of a cell. hangUp is called after its Close.
	Transport func(cell int) (t cells.Transport, hangUp func())
}

// World is the cells and what they have been seen to do.
type World struct {
	Options
	t      testing.TB
	layout cells.Layout
	homes  []geom.Vec // by ID
	nodes  []*node
	saves  [][][]byte // by cell: the last declared, or nil, and all since
	rng    *rand.Rand

	mu       sync.Mutex
	owned    map[uint64][][]uint64 // by tick and cell
	whole    map[uint64]int        // by tick: the cells that saw all of it
	Complete int                   // results so far
	Partial  int
}

// Start starts every cell. They are stopped when the test ends.
func Start(t testing.TB, o Options) *World {
	w := &World{Options: o, t: t, layout: cells.Grid(geom.Rect(0, 0, side, side), o.NX, o.NY, 1)}
	w.owned, w.whole = map[uint64][][]uint64{}, map[uint64]int{}
	w.nodes, w.saves = make([]*node, len(w.layout)), slices.Repeat([][][]byte{{nil}}, len(w.layout))
	w.rng = rand.New(rand.NewPCG(o.Seed, 0))
	for range o.Entries {
		w.homes = append(w.homes, geom.Vec{X: side * w.rng.Float64(), Y: side * w.rng.Float64()})
	}
	t.Cleanup(w.Stop)
	for i := range w.nodes {
		w.Restart(i)
	}
	return w
}

// Stop kills every cell.
func (w *World) Stop() {
	for i := range w.nodes {
		w.Kill(i)
	}
}

func (w *World) box(id, tick uint64) geom.Box {
	sin, cos := math.Sincos(float64(id) + float64(tick)*(0.2+float64(id%7)/10))
	home := id
	if id < uint64(w.Jumpers) {
		home = (id + tick/(1+id%5)) % uint64(len(w.homes))
	}
	p := w.homes[home].Add(geom.Vec{X: orbit * cos, Y: orbit * sin})
	return geom.Rect(p.X-1, p.Y-1, p.X+1, p.Y+1)
}

func categories(id uint64) uint64 { return 1 << (id % 3) }
func disabled(id uint64) bool     { return id%17 == 3 }

// Every entry has a secret, which never leaves its owner, and most have a tag.
type tag struct {
	Name  string
	Level int
}

func tagOf(id uint64) (tag, bool) { return tag{fmt.Sprint("entry ", id), int(id % 10)}, id%5 != 0 }
func secretOf(id uint64) uint64   { return id * 2654435761 }

// observer describes one of a cell's. Above 0, strength is its rule's state.
func (w *World) observer(cell int, id uint64) (o fov.Observer, strength int) {
	if id == wholly {
		return fov.Observer{Shape: geom.Area(-1e3, -1e3, 1e3, 1e3)}, 0
	}
	rng := rand.New(rand.NewPCG(w.Seed+uint64(cell), id))
	eye := geom.Vec{X: side * rng.Float64(), Y: side * rng.Float64()}
	o = fov.Observer{Shape: geom.Circle(eye, 5+20*rng.Float64()), Eye: &eye, Frequency: fov.Every(1 + rng.IntN(2))}
	if rng.IntN(2) == 0 {
		o.Shape = geom.Sector(eye, 6*rng.Float64(), 6*rng.Float64(), 30)
	}
	o.Filter.None, o.ExitMargin, o.Nearest = uint64(rng.IntN(2)), float64(3*rng.IntN(2)), 4*rng.IntN(2)
	return o, rng.IntN(2) * (1 + rng.IntN(9))
}

// expect is what an observer sees at a tick, given what it saw last.
func (w *World) expect(o fov.Observer, strength int, tick uint64, before []uint64) (ids []uint64) {
	for id := range uint64(len(w.homes)) {
		b := w.box(id, tick)
		inside := o.Shape.Overlaps(b) || slices.Contains(before, id) && o.Shape.Near(b, o.ExitMargin)
		tag, tagged := tagOf(id)
		if inside && !disabled(id) && categories(id)&o.Filter.None == 0 && (strength == 0 || tagged && tag.Level <= strength) {
			ids = append(ids, id)
		}
	}
	if o.Nearest > 0 {
		slices.SortStableFunc(ids, func(a, b uint64) int {
			return cmp.Compare(w.box(a, tick).Distance(*o.Eye), w.box(b, tick).Distance(*o.Eye))
		})
		ids = ids[:min(len(ids), o.Nearest)]
		slices.Sort(ids)
	}
	return ids
}

// Await polls until ok, and fails the test if that takes unreasonably long.
func Await(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for start := time.Now(); !ok(); time.Sleep(time.Millisecond) {
		if t.Failed() || time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Stats returns a living cell's counters.
func (w *World) Stats(cell int) cells.Stats { return w.nodes[cell].cell.Stats() }

// Tick returns the latest tick of any living cell.
func (w *World) Tick() (tick uint64) {
	for _, n := range w.nodes {
		if n != nil {
			tick = max(tick, n.cell.Stats().Tick)
		}
	}
	return tick
}

// Run waits until some cell has gone so many ticks further.
func (w *World) Run(ticks uint64) {
	w.t.Helper()
	goal := w.Tick() + ticks
	Await(w.t, "ticks to pass", func() bool { return w.Tick() >= goal })
}

// Settle waits for a new tick that every cell sees whole, and checks that each
// entry then had exactly one owner.
func (w *World) Settle() {
	w.t.Helper()
	since := w.Tick()
	var owned [][]uint64
	Await(w.t, "complete results in every cell", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		for tick, n := range w.whole {
			if tick > since && n == len(w.nodes) {
				owned = w.owned[tick]
			}
		}
		return owned != nil
	})
	owners := make([]int, len(w.homes))
	for _, id := range slices.Concat(owned...) {
		owners[id]++
	}
	for id, n := range owners {
		if n != 1 {
			w.t.Errorf("seed %d: entry %d has %d owners", w.Seed, id, n)
		}
	}
}

func hit(id uint64) zones.Hit { return zones.Hit{ID: id} }
