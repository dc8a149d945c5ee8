package apply

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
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
	op    write.Op
	later bool // an earlier write to this ID leads here
}

type refusal struct {
	ref
	err error
}

// outcome is what the fold found a write to lead to.
type outcome uint8

const (
	created outcome = 1 + iota // the write carries a new entry
	removed                    // its slot is now free
)

// folding is the state of a fold. Chunks are divided into groups, and IDs into
// parts, to sort the folded writes in parallel without losing their order.
type folding struct {
	chunks        []located // the plan's
	groups, parts int
	seed          uint64
	offsets       []int32 // by group, then part
	starts        []int32 // by part
	refs          []ref
	creations     []int32    // by group, and one more: its first new entry
	reused        int        // new entries that get a dead slot; they come first
	freed         [][]uint32 // by group: the slots freed

	mu       sync.Mutex // guards refusals
	refusals []refusal
}

// group returns the range of chunks in a group.
func (b *folding) group(g int) (lo, hi int) {
	n := int64(len(b.chunks))
	return int(n * int64(g) / int64(b.groups)), int(n * int64(g+1) / int64(b.groups))
}

func (b *folding) part(id uint64) int {
	return int(write.Hash(id, b.seed) >> 32 * uint64(b.parts) >> 32)
}

// lineParts is how many parts' counters fill a cache line.
const lineParts = 16

// stride keeps different groups' counters on different cache lines.
func (b *folding) stride() int           { return (b.parts + lineParts - 1) &^ (lineParts - 1) }
func (b *folding) row(group int) []int32 { return b.offsets[group*b.stride():][:b.parts] }

func (b *folding) compare(x, y *ref) int {
	return cmp.Or(
		cmp.Compare(b.chunks[x.chunk].OrderOf(int(x.at)), b.chunks[y.chunk].OrderOf(int(y.at))),
		cmp.Compare(x.chunk, y.chunk), cmp.Compare(x.at, y.at))
}

func (b *folding) refuse(r *ref, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = append(b.refusals, refusal{*r, err})
}

// fold plays the n writes that are not direct, each ID's in order, and makes
// one change for each ID.
func (t *Applier) fold(n int) {
	b := &t.folding
	b.refs, b.starts = memory.Sized(b.refs, n), memory.Sized(b.starts, b.parts+1)
	t.loop.Each(t, b.stride()/lineParts, max(1, 256/b.groups), (*Applier).sumParts)
	var sum int32
	for part, count := range b.starts[:b.parts] {
		b.starts[part], sum = sum, sum+count
	}
	b.starts[b.parts] = sum
	t.loop.Each(t, b.groups, 1, (*Applier).listRefs)
	t.loop.Each(t, b.parts, 1, func(t *Applier, lo, hi int, w *worker) {
		for part := lo; part < hi; part++ {
			t.foldPart(w, t.folding.refs[t.folding.starts[part]:t.folding.starts[part+1]])
		}
	})
}

// sumParts turns the groups' counts into offsets within each part, and leaves the
// parts' totals in starts. It takes a cache line of parts at a time.
func (t *Applier) sumParts(lo, hi int, _ *worker) {
	b := &t.folding
	for first := lo * lineParts; first < hi*lineParts; first += lineParts {
		var sums [lineParts]int32
		for g := range b.groups {
			counts := b.row(g)[first:min(first+lineParts, b.parts)]
			for i, count := range counts {
				counts[i], sums[i] = sums[i], sums[i]+count
			}
		}
		copy(b.starts[first:], sums[:min(lineParts, b.parts-first)])
	}
}

func (t *Applier) listRefs(lo, hi int, _ *worker) {
	b := &t.folding
	for g := lo; g < hi; g++ {
		next := b.row(g)
		first, end := b.group(g)
		for index := first; index < end; index++ {
			c := &b.chunks[index]
			if c.outcomes == nil {
				continue
			}
			for i, slot := range c.slots[:c.N] {
				if !t.plan.isDirect(slot) {
					part := b.part(c.ID[i])
					b.refs[b.starts[part]+next[part]] = ref{id: c.ID[i], chunk: int32(index), slot: slot, at: uint16(i), op: c.Op[i]}
					next[part]++
				}
			}
		}
	}
}

// chain links the writes to each ID. Going backward leaves them in order.
func (w *worker) chain(refs []ref, seed uint64) {
	width := bits.Len(uint(2 * len(refs)))
	w.heads = memory.Sized(w.heads, 1<<width)
	clear(w.heads)
	for i := len(refs) - 1; i >= 0; i-- {
		r := &refs[i]
		at := int(write.Hash(r.id, seed) >> (64 - width))
		for w.heads[at] != 0 && refs[w.heads[at]-1].id != r.id {
			at = (at + 1) & (len(w.heads) - 1)
		}
		if r.next = w.heads[at]; r.next != 0 {
			refs[r.next-1].later = true
		}
		w.heads[at] = int32(i + 1)
	}
}

func (t *Applier) foldPart(w *worker, refs []ref) {
	b := &t.folding
	w.chain(refs, ^b.seed)
	for lo := 0; lo < len(refs); lo += store.LookAhead {
		hi := min(lo+store.LookAhead, len(refs))
		slots := w.slots[:0]
		for i := lo; i < hi; i++ {
			r, c := &refs[i], &b.chunks[refs[i].chunk]
			if kernel.Prefetch(t.v.Kernels, &c.outcomes[r.at]); r.slot != 0 {
				slots = append(slots, r.slot)
				kernel.Prefetch(t.v.Kernels, &c.Box[r.at])
				kernel.Prefetch(t.v.Kernels, &t.v.Runs[r.slot/store.RunSlots])
			}
		}
		t.v.PrefetchRecords(slots)
		for i := lo; i < hi; i++ {
			switch r := &refs[i]; {
			case r.later:
			case r.slot == 0 && r.next == 0 && r.op.Creates():
				b.chunks[r.chunk].outcomes[r.at] = created
			default:
				t.foldID(w, refs, int32(i))
			}
		}
	}
	w.heads, w.group = memory.Trimmed(w.heads, 8*foldPart*4), memory.Trimmed(w.group, 0)
}

// foldID plays all the writes to one ID, starting at refs[first].
func (t *Applier) foldID(w *worker, refs []ref, first int32) {
	b, slot := &t.folding, refs[first].slot
	w.group = w.group[:0]
	for i := first + 1; i != 0; i = refs[i-1].next {
		w.group = append(w.group, i-1)
	}
	if len(w.group) > 1 {
		slices.SortFunc(w.group, func(x, y int32) int { return b.compare(&refs[x], &refs[y]) })
	}

	var old write.Record
	stamp := t.stamp
	if slot != 0 {
		if old = t.v.SharedRecord(slot); t.toggles {
			stamp = old.TeleportStamp ^ 1
		}
	}
	r, present := old, slot != 0
	var carrier *ref // the last write that set the categories, so its chunk has room for them
	for _, i := range w.group {
		ref := &refs[i]
		op := b.chunks[ref.chunk].At(int(ref.at), ref.id, ref.op)
		retags := ref.op.Retags() || !present && ref.op.Creates()
		var err error
		if present, err = r.Apply(present, &op, stamp); err != nil {
			b.refuse(ref, err)
		} else if retags {
			carrier = ref
		}
	}

	switch {
	case slot != 0 && present:
		t.rewrite(w, slot, &old, &r)
	case slot != 0:
		t.remove(w, slot)
		b.chunks[refs[first].chunk].outcomes[refs[first].at] = removed
	case present:
		c := &b.chunks[carrier.chunk]
		c.Box[carrier.at] = store.Stored(&r.Box)[0]
		c.SetExtras(int(carrier.at), &r.Box, r.Categories)
		c.outcomes[carrier.at] = created
		if r.Disabled {
			c.Op[carrier.at] = write.OpAddDisabled
		}
	}
}

// takeRefusals ends a fold, and returns its refusals in the order of the writes.
func (t *Applier) takeRefusals() (list []write.Refusal) {
	b := &t.folding
	slices.SortFunc(b.refusals, func(x, y refusal) int { return b.compare(&x.ref, &y.ref) })
	for _, r := range b.refusals {
		list = append(list, write.Refusal{ID: r.id, Op: r.op, Err: r.err})
	}
	b.chunks, b.refusals, b.refs = nil, nil, memory.Trimmed(b.refs, t.v.Count)
	return list
}
