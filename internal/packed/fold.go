package packed

import (
	"cmp"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/simd"
)

// foldPart is the number of writes whose hash table fits the fastest cache.
const foldPart = 4096

// ref points at a write that is folded.
type ref struct {
	id    uint64
	chunk int32
	next  int32 // 1 + the next write to this ID in the part
	slot  uint32
	at    uint16
	op    Op
	later bool // an earlier write to this ID leads here
}

type refusal struct {
	ref
	err error
}

// The fold leaves its outcomes in the chunks' slots, above any real one.
const (
	newborn = 1 << 31 // the write carries a new entry
	buried  = 1 << 30 // added to a slot that is now free
)

func (b *bulk) part(id uint64) int { return int(Hash(id, b.seed) >> 32 * uint64(b.parts) >> 32) }

// stride keeps different groups' counters on different cache lines.
func (b *bulk) stride() int           { return (b.parts + 15) &^ 15 }
func (b *bulk) row(group int) []int32 { return b.offsets[group*b.stride():][:b.parts] }

func (b *bulk) compare(x, y *ref) int {
	return cmp.Or(
		cmp.Compare(b.chunks[x.chunk].order(int(x.at)), b.chunks[y.chunk].order(int(y.at))),
		cmp.Compare(x.chunk, y.chunk), cmp.Compare(x.at, y.at))
}

func (b *bulk) refuse(r *ref, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = append(b.refusals, refusal{*r, err})
}

// fold plays the n writes that are not direct, each ID's in order, and makes
// one change for each ID.
func (t *Tree) fold(n int) {
	b := &t.bulk
	b.refs, b.starts = sized(b.refs, n), sized(b.starts, b.parts+1)
	var sum int32
	for part := range b.parts {
		b.starts[part] = sum
		for g := range b.groups {
			count := &b.row(g)[part]
			sum, *count = sum+*count, sum
		}
	}
	b.starts[b.parts] = sum
	t.each(b.groups, 1, (*Tree).listRefs)
	t.each(b.parts, 1, func(t *Tree, lo, hi int, w *worker) {
		for part := lo; part < hi; part++ {
			t.foldPart(w, t.bulk.refs[t.bulk.starts[part]:t.bulk.starts[part+1]])
		}
	})
}

func (t *Tree) listRefs(lo, hi int, _ *worker) {
	b := &t.bulk
	for g := lo; g < hi; g++ {
		next := b.row(g)
		first, end := b.group(g)
		for index := first; index < end; index++ {
			c := b.chunks[index]
			if !c.slow {
				continue
			}
			for i, slot := range c.slots[:c.n] {
				if !b.isDirect(slot) {
					at := &next[b.part(c.ids[i])]
					b.refs[*at] = ref{id: c.ids[i], chunk: int32(index), slot: slot, at: uint16(i), op: c.ops[i]}
					*at++
				}
			}
		}
	}
}

// chain links the writes to each ID. Going backward leaves them in order.
func (w *worker) chain(refs []ref, seed uint64) {
	width := bits.Len(uint(2 * len(refs)))
	w.heads = sized(w.heads, 1<<width)
	clear(w.heads)
	for i := len(refs) - 1; i >= 0; i-- {
		r := &refs[i]
		at := int(Hash(r.id, seed) >> (64 - width))
		for w.heads[at] != 0 && refs[w.heads[at]-1].id != r.id {
			at = (at + 1) & (len(w.heads) - 1)
		}
		if r.next = w.heads[at]; r.next != 0 {
			refs[r.next-1].later = true
		}
		w.heads[at] = int32(i + 1)
	}
}

func (t *Tree) foldPart(w *worker, refs []ref) {
	b := &t.bulk
	w.chain(refs, ^b.seed)
	for lo := 0; lo < len(refs); lo += lookAhead {
		hi := min(lo+lookAhead, len(refs))
		slots := w.slots[:0]
		for i := lo; i < hi; i++ {
			r, c := &refs[i], b.chunks[refs[i].chunk]
			if simd.Prefetch(t.opts.Kernels, &c.slots[r.at]); r.slot != 0 {
				slots = append(slots, r.slot)
				simd.Prefetch(t.opts.Kernels, &c.boxes[r.at])
				simd.Prefetch(t.opts.Kernels, &t.head.runs[r.slot/runSlots])
			}
		}
		t.prefetchSlots(slots)
		for i := lo; i < hi; i++ {
			switch r := &refs[i]; {
			case r.later:
			case r.slot == 0 && r.next == 0 && r.op.creates():
				b.chunks[r.chunk].slots[r.at] = newborn
			default:
				t.foldID(w, refs, int32(i))
			}
		}
	}
	t.post(w)
	w.heads, w.group = trimmed(w.heads, 8*foldPart*4), trimmed(w.group, 0)
}

// foldID plays all the writes to one ID, starting at refs[first].
func (t *Tree) foldID(w *worker, refs []ref, first int32) {
	b, slot := &t.bulk, refs[first].slot
	w.group = w.group[:0]
	for i := first + 1; i != 0; i = refs[i-1].next {
		w.group = append(w.group, i-1)
	}
	if len(w.group) > 1 {
		slices.SortFunc(w.group, func(x, y int32) int { return b.compare(&refs[x], &refs[y]) })
	}

	var old Record
	leg := t.leg
	if slot != 0 {
		if old = t.head.sharedRecord(slot); b.flips {
			leg = old.Leg ^ 1
		}
	}
	r, present := old, slot != 0
	var carrier *ref // the last write that set the categories, so its chunk has room for them
	for _, i := range w.group {
		ref := &refs[i]
		write := b.chunks[ref.chunk].write(int(ref.at), ref.id, ref.op)
		var err error
		if present, err = r.Apply(present, &write, leg); err != nil {
			b.refuse(ref, err)
		} else if ref.op.creates() || ref.op == OpUpdate {
			carrier = ref
		}
	}

	switch {
	case slot != 0 && present:
		t.rewrite(w, slot, &old, &r)
	case slot != 0:
		t.bury(w, slot)
		b.chunks[refs[first].chunk].slots[refs[first].at] |= buried
	case present:
		c := b.chunks[carrier.chunk]
		c.boxes[carrier.at] = stored(&r.Box)[0]
		c.setExtras(int(carrier.at), &r.Box, r.Categories)
		c.slots[carrier.at] = newborn
		if r.Disabled {
			c.ops[carrier.at] = opAddDisabled
		}
	}
}

// sharedRecord is record for when other workers change the same run's bitmaps.
func (v *Version) sharedRecord(slot uint32) Record {
	return v.recordWith(slot, atomic.LoadUint64(&v.runs[slot/runSlots].disabled))
}
