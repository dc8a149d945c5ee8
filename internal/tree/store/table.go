package store

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/write"
)

// table finds an ID's slot. Versions share it: buckets are only ever filled, and
// each version checks a candidate against its own IDs, so a bucket that is too
// old or too new for it is passed over. When stale buckets pile up, the writer
// starts another table and older versions keep this one.
type table struct {
	buckets []atomic.Uint32 // 0, or a slot in the low bits and a hash tag above
	bits    uint            // log2(len(buckets))
	Seed    uint64          // random, so that chosen IDs cannot make it slow
}

// NewTable sizes a table for slots below top, at most four sevenths full.
func NewTable(top uint32) *table {
	n := uint(bits.Len32(max(top+top/4*3, 15)))
	return &table{buckets: memory.Allocate[atomic.Uint32](1 << n), bits: n, Seed: rand.Uint64()}
}

func (t *table) locate(id uint64) (at, tag uint32) {
	h := write.Hash(id, t.Seed)
	return uint32(h >> (64 - t.bits)), uint32(h>>24) << t.bits
}

// NeedsRenewal reports whether a table with this much load should be replaced.
func (t *table) NeedsRenewal(load int, top uint32) bool {
	return load > len(t.buckets)/4*3 || int(top) > len(t.buckets)
}

// LookAhead is how many lookups overlap their cache misses.
const LookAhead = 64

// Enter adds slots to the table, beside readers and other calls of itself. It
// reports whether a bucket already led to one of their IDs, and the load added:
// each bucket, and each earlier bucket of what is probably the same ID, since an ID
// that keeps coming back would otherwise lengthen its own chain for ever.
func (v *Version) Enter(slots []uint32) (load int, repeats bool) {
	var ats, tags [LookAhead]uint32
	t := v.Table
	mask := uint32(len(t.buckets) - 1)
	for batch := range slices.Chunk(slots, LookAhead) {
		for i, slot := range batch {
			ats[i], tags[i] = t.locate(v.IDs[slot])
		}
		kernel.PrefetchAt(v.Kernels, t.buckets, ats[:len(batch)])
		for i, slot := range batch {
			for at, mine := ats[i], tags[i]|slot; ; {
				bucket := t.buckets[at].Load()
				if bucket == mine || bucket == 0 && t.buckets[at].CompareAndSwap(0, mine) {
					break
				}
				if bucket == 0 {
					continue // see who took it
				}
				if at = (at + 1) & mask; bucket&^mask == tags[i] {
					load, repeats = load+1, repeats || bucket&mask < v.Top && v.IDs[bucket&mask] == v.IDs[slot]
				}
			}
		}
	}
	return load + len(slots), repeats
}

func (v *Version) holds(slot uint32, id uint64) bool {
	return slot < v.Top && v.IDs[slot] == id && (id != 0 || v.Live(slot))
}

// Find returns the slot of id, or 0.
func (v *Version) Find(id uint64) uint32 {
	t := v.Table
	mask := uint32(len(t.buckets) - 1)
	for at, tag := t.locate(id); ; at = (at + 1) & mask {
		bucket := t.buckets[at].Load()
		if bucket == 0 {
			return 0
		}
		if bucket&^mask == tag && v.holds(bucket&mask, id) {
			return bucket & mask
		}
	}
}

// FindAll sets slots[i] to the slot of ids[i] for up to LookAhead values of i.
func (v *Version) FindAll(ids []uint64, slots []uint32, which []uint16) {
	var at, tag [LookAhead]uint32
	t := v.Table
	mask := uint32(len(t.buckets) - 1)
	for j, i := range which {
		at[j], tag[j] = t.locate(ids[i])
	}
	kernel.PrefetchAt(v.Kernels, t.buckets, at[:len(which)])
	for j := range which {
		bucket := t.buckets[at[j]].Load()
		for k := at[j]; bucket != 0 && bucket&^mask != tag[j]; bucket = t.buckets[k].Load() {
			k = (k + 1) & mask
		}
		at[j] = bucket & mask
	}
	kernel.PrefetchAt(v.Kernels, v.IDs, at[:len(which)])
	for j, i := range which {
		slot := at[j]
		if slot != 0 && !v.holds(slot, ids[i]) {
			slot = v.Find(ids[i])
		}
		slots[i] = slot
	}
}

// SharedPrefix returns how many IDs two lists have in common at their start.
func SharedPrefix(a, b []uint64) (n int) {
	a = a[:min(len(a), len(b))]
	for ; n+4 <= len(a); n += 4 {
		x, y := (*[4]uint64)(a[n:]), (*[4]uint64)(b[n:])
		if (x[0]^y[0])|(x[1]^y[1])|(x[2]^y[2])|(x[3]^y[3]) != 0 {
			break
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}
