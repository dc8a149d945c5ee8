package cells_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Entry 2 has waited longer than entry 1, whose cell it joins.
func TestAHandoverRestartsNoDwell(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		for _, n := range w {
			ok(t, second(n.regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: 100}, 10), Filter: zones.Filter{None: cells.Copy}, Dwell: 4})))
		}
		var got []string
		for _, logic := range []func(){func() { w[0].put(2, 99) }, func() { w[1].put(1, 105) }, func() { w[0].put(2, 101) }, idle, idle, idle, idle} {
			for _, event := range w.fenced(logic, idle) {
				got = append(got, fmt.Sprint(w[0].tick, ": ", event))
			}
		}
		if want := []string{"1: enter 2", "2: enter 1", "5: dwell 2", "6: dwell 1"}; !slices.Equal(got, want) || w[1].Stats().Arrived != 1 {
			t.Errorf("got %q after %d handovers, want %q", got, w[1].Stats().Arrived, want)
		}
	})
}

// Cells restart from saves that are older than the layout, also while entries follow it.
func TestOneOwnerWhileBordersMoveAndCellsRestart(t *testing.T) {
	const entries = 30
	for seed := range uint64(2) {
		synctest.Test(t, func(t *testing.T) {
			rng, bus := rand.New(rand.NewPCG(seed, 1)), new(cells.Memory)
			start := func(cell int) *node {
				return newNodeWith(t, bus, cell, func(_ *node, c *cells.Config) { c.Halo = float64(seed % 2 * 20) })
			}
			w := world{start(0), start(1), start(2)}
			ownerOf := func(id uint64) int {
				var owners []int
				for cell, n := range w {
					if e, has := n.get(zones.Hit{ID: id}); has && e.Categories&cells.Copy == 0 {
						owners = append(owners, cell)
					}
				}
				if len(owners) != 1 {
					t.Fatalf("seed %d, tick %d: entry %d is owned by %v", seed, w[0].tick, id, owners)
				}
				return owners[0]
			}
			for id := range uint64(entries) {
				w[id/10].put(id, float64(10*id+5))
			}
			w.run(2)
			saves := [][]byte{w[0].save(), w[1].save(), w[2].save()}
			var last cells.Layout
			for step := range 40 {
				switch cell := rng.IntN(3); {
				case step >= 25:
				case step%8 == 0:
					from := float64(rng.IntN(150))
					last = cells.Grid(geom.Rect(from, 0, from+150, 100), 3, 1, 1)
					ok(t, w[cell].Relayout(last, 2))
					synctest.Wait()
				case rng.IntN(3) == 0:
					saves[cell] = w[cell].save()
				case rng.IntN(2) == 0:
					w[cell].Close()
					w[cell] = start(cell)
					ok(t, w[cell].load(saves[cell]))
					w.catchUp(cell)
				}
				w.run(1)
				for id := range uint64(entries) {
					ownerOf(id)
				}
			}
			for id := range uint64(entries) {
				if cell := ownerOf(id); cell != last.Owner(geom.Vec{X: float64(10*id + 5)}) || !slices.Equal(w[cell].Layout(), last) {
					t.Errorf("seed %d: entry %d ends in cell %d, with the layout %v", seed, id, cell, w[cell].Layout())
				}
			}
		})
	}
}
