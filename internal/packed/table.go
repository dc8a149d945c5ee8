package packed

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/simd"
)

// table finds an ID's slot. Versions share it: cells are only ever filled, and
// each version checks a candidate against its own IDs, so a cell that is too
// old or too new for it is passed over. When stale cells pile up, the writer
// starts another table and older versions keep this one.
type table struct {
	cells []atomic.Uint32 // 0, or a slot in the low bits and a hash tag above
	bits  uint            // log2(len(cells))
	seed  uint64          // random, so that chosen IDs cannot make it slow
}

// newTable sizes a table for slots below top, at most four sevenths full.
func newTable(top uint32) *table {
	n := uint(bits.Len32(max(top+top/4*3, 15)))
	return &table{cells: allocate[atomic.Uint32](1 << n), bits: n, seed: rand.Uint64()}
}

// Hash scatters IDs, consecutive ones too.
func Hash(id, seed uint64) uint64 {
	hi, lo := bits.Mul64(id^seed, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xd1342543de82ef95
}

func (t *table) locate(id uint64) (at, tag uint32) {
	h := Hash(id, t.seed)
	return uint32(h >> (64 - t.bits)), uint32(h>>24) << t.bits
}

// wornOut reports whether a table with this much wear should be replaced.
func (t *table) wornOut(wear int, top uint32) bool {
	return wear > len(t.cells)/4*3 || int(top) > len(t.cells)
}

// lookAhead is how many lookups overlap their cache misses.
const lookAhead = 64

// enter adds slots to the table, beside readers and other calls of itself. It
// reports whether a cell already led to one of their IDs, and the wear added:
// each cell, and each earlier cell of what is probably the same ID, since an ID
// that keeps coming back would otherwise lengthen its own chain for ever.
func (v *Version) enter(slots []uint32) (wear int, repeats bool) {
	var ats, tags [lookAhead]uint32
	t := v.table
	mask := uint32(len(t.cells) - 1)
	for batch := range slices.Chunk(slots, lookAhead) {
		for i, slot := range batch {
			ats[i], tags[i] = t.locate(v.ids[slot])
		}
		simd.PrefetchAt(v.kernels, t.cells, ats[:len(batch)])
		for i, slot := range batch {
			for at, mine := ats[i], tags[i]|slot; ; {
				cell := t.cells[at].Load()
				if cell == mine || cell == 0 && t.cells[at].CompareAndSwap(0, mine) {
					break
				}
				if cell == 0 {
					continue // see who took it
				}
				if at = (at + 1) & mask; cell&^mask == tags[i] {
					wear, repeats = wear+1, repeats || cell&mask < v.top && v.ids[cell&mask] == v.ids[slot]
				}
			}
		}
	}
	return wear + len(slots), repeats
}

func (v *Version) holds(slot uint32, id uint64) bool {
	return slot < v.top && v.ids[slot] == id && (id != 0 || v.live(slot))
}

// find returns the slot of id, or 0.
func (v *Version) find(id uint64) uint32 {
	t := v.table
	mask := uint32(len(t.cells) - 1)
	for at, tag := t.locate(id); ; at = (at + 1) & mask {
		cell := t.cells[at].Load()
		if cell == 0 {
			return 0
		}
		if cell&^mask == tag && v.holds(cell&mask, id) {
			return cell & mask
		}
	}
}

// findAll sets slots[i] to the slot of ids[i] for up to lookAhead values of i.
func (v *Version) findAll(ids []uint64, slots []uint32, which []uint16) {
	var at, tag [lookAhead]uint32
	t := v.table
	mask := uint32(len(t.cells) - 1)
	for j, i := range which {
		at[j], tag[j] = t.locate(ids[i])
	}
	simd.PrefetchAt(v.kernels, t.cells, at[:len(which)])
	for j := range which {
		cell := t.cells[at[j]].Load()
		for k := at[j]; cell != 0 && cell&^mask != tag[j]; cell = t.cells[k].Load() {
			k = (k + 1) & mask
		}
		at[j] = cell & mask
	}
	simd.PrefetchAt(v.kernels, v.ids, at[:len(which)])
	for j, i := range which {
		slot := at[j]
		if slot != 0 && !v.holds(slot, ids[i]) {
			slot = v.find(ids[i])
		}
		slots[i] = slot
	}
}
