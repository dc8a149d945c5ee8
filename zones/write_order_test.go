package zones_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/zones"
)

// drifter is a program that writes its entries in the order of its own list, from which
// it removes by swapping. A fence guesses their slots from the order of the last one.
type drifter struct {
	*bulkRig
	twin.Gen
	layer      int
	list, gone []uint64
	writes     []twin.Write
}

func (d *drifter) write(op twin.Op, id uint64) {
	d.writes = append(d.writes, twin.Write{Op: op, ID: id, Box: d.Box()})
}

func (d *drifter) drop(n int) {
	for range n {
		i, last := d.IntN(len(d.list)), len(d.list)-1
		if zero := slices.Index(d.list[:min(last, 300)], 0); zero >= 0 && d.IntN(40) == 0 {
			i = zero
		}
		d.write(twin.Remove, d.list[i])
		d.gone, d.list[i], d.list = append(d.gone, d.list[i]), d.list[last], d.list[:last]
	}
}

func (d *drifter) revive(n int) {
	for range min(n, len(d.gone)) {
		i := d.IntN(len(d.gone))
		d.write(twin.Add, d.gone[i])
		d.list, d.gone = append(d.list, d.gone[i]), slices.Delete(d.gone, i, i+1)
	}
}

// blink removes some entries and adds them again later. They keep their places in the
// list, and get each other's slots.
func (d *drifter) blink() {
	ids := []uint64{d.list[150]}
	for range 20 {
		ids = append(ids, d.list[d.IntN(len(d.list))])
	}
	for _, id := range ids {
		d.write(twin.TryRemove, id)
	}
	d.flush()
	for _, id := range ids[:d.IntN(len(ids))] { // the rest come with the next Put
		d.write(twin.Put, id)
	}
	d.flush()
}

func (d *drifter) flush() {
	d.send(d.layer, d.writes)
	if d.writes = d.writes[:0]; len(d.step().Rejected) != 0 {
		d.t.Fatalf("tick %d: a good write was refused", d.tick)
	}
}

func (d *drifter) check() {
	snap := d.Snapshot()
	defer snap.Release()
	model, n := d.model[d.layer], 0
	for e, err := range snap.Search(allSpace(), zones.Filter{}) {
		if want, ok := model[e.ID]; err != nil || !ok || e.Box != want.Box {
			d.t.Fatalf("tick %d: got %+v, %v; want %+v, %v", d.tick, e, err, want, ok)
		}
		n++
	}
	if n != len(model) || snap.Len() != n {
		d.t.Fatalf("tick %d: %d entries found and %d counted, want %d", d.tick, n, snap.Len(), len(model))
	}
}

func (d *drifter) putAll() {
	for _, id := range d.list {
		d.write(twin.Put, id)
	}
}

// newDrifter adds entries, and shuffles its list. ID 0 is past the start, where slots are looked up.
func newDrifter(t *testing.T, seed int) *drifter {
	d := &drifter{bulkRig: newBulkRig(t, 1+seed%3, simd.Best()), Gen: twin.Gen{}.Seeded(uint64(seed)), layer: seed % 2}
	for i := range 6000 {
		d.list = append(d.list, twin.ID(i))
	}
	d.putAll()
	d.flush()
	d.Shuffle(len(d.list), func(i, j int) { d.list[i], d.list[j] = d.list[j], d.list[i] })
	zero := slices.Index(d.list, 0)
	d.list[zero], d.list[150] = d.list[150], 0
	return d
}

// A third axis closes the gap that one late slot left, so most of the old order still fits.
func TestAWriteOrderDoesNotOutliveItsSlots(t *testing.T) {
	d := newDrifter(t, 0)
	d.putAll()
	d.write(twin.Remove, twin.ID(5500))
	d.flush()
	d.Is3D = true
	d.putAll()
	d.flush()
	d.check()
}

func TestADriftingWriteOrderLosesNoWrite(t *testing.T) {
	for seed := range max(scaled(4), 2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := newDrifter(t, seed)
			for step := range 36 {
				switch d.Is3D = step >= 18; d.IntN(6) {
				case 0, 1:
					d.blink()
				case 2:
					d.drop(30)
					d.flush()
				case 3:
					d.drop(60)
					d.revive(50)
				case 4:
					at := d.IntN(len(d.list))
					d.list = slices.Concat(d.list[at:], d.list[:at])
				}
				if step == 27 { // the slots are numbered anew
					d.drop(len(d.list) - 1200)
					d.flush()
				}
				d.putAll()
				if d.IntN(3) == 0 {
					d.drop(10)
					d.revive(40)
				}
				d.flush()
				d.check()
			}
		})
	}
}
