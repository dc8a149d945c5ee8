package packed

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/simd"
)

// deltaSize balances the queries, which scan a delta whole, against the
// commits, which share the cost of a new version when it fills.
const deltaSize = 2 * pageLanes

// delta is a log of recent commits over a published version. Views share it,
// each seeing a prefix. The writer only appends, and publishes a view after
// the records that it covers, so plain fields below a view's length are safe
// to read. The atomic ones change later too.
type delta struct {
	n, count int // the writer's: records, and entries with all of them applied

	ids     [deltaSize / pageLanes]simd.IDs
	bounds  [deltaSize / simd.Lanes]simd.Wide // on X and Y; empty for a removal
	records [deltaSize]deltaRecord
	latest  [4 * deltaSize]atomic.Int32 // hashed by ID: 1 + its last record
	seed    uint64
}

type deltaRecord struct {
	Record
	present  bool
	earlier  int32        // 1 + the previous record of this ID
	replaced atomic.Int32 // 1 + the next record of this ID
	slot     uint32       // in the base version, or 0
}

// cell returns where the last record of id is or would be noted, and its content.
func (d *delta) cell(id uint64) (*atomic.Int32, int32) {
	for at := Hash(id, d.seed) >> 32; ; at++ {
		cell := &d.latest[at%uint64(len(d.latest))]
		// The record is written before the cell, so even one past the caller's view is whole.
		if i := cell.Load(); i == 0 || d.records[i-1].ID == id {
			return cell, i
		}
	}
}

// find returns the last record of id among the first n, or nil.
func (d *delta) find(id uint64, n int) *deltaRecord {
	_, i := d.cell(id)
	for ; i != 0; i = d.records[i-1].earlier {
		if int(i) <= n {
			return &d.records[i-1]
		}
	}
	return nil
}

// last reports whether r is the last of its ID among the first n records.
func (r *deltaRecord) last(n int) bool {
	next := int(r.replaced.Load())
	return next == 0 || next > n
}

// Commit is Apply for writes that are published at once. A few go to the
// delta and cost no new version.
func (t *Tree) Commit(r Runner, chunks []*Chunk) (refusals []Refusal) {
	total := 0
	for _, c := range chunks {
		total += c.n
	}
	if total > deltaSize/2 {
		return t.Apply(r, chunks)
	}
	t.reserveDelta(total)
	for _, c := range chunks {
		for i := range c.n {
			w := c.write(i, c.ids[i], c.ops[i])
			if err := t.log(&w); err != nil {
				refusals = append(refusals, Refusal{w.ID, w.Op, err})
			}
		}
	}
	return refusals
}

// CommitOne is Commit for a single write.
func (t *Tree) CommitOne(w *Write) error {
	t.reserveDelta(1)
	return t.log(w)
}

func (t *Tree) reserveDelta(n int) {
	if t.delta != nil && t.delta.n+n > deltaSize {
		t.flush()
	}
	if t.delta == nil {
		t.delta = &delta{count: t.head.count, seed: t.head.table.seed}
	}
}

func (t *Tree) log(w *Write) error {
	d, v := t.delta, t.head
	cell, earlier := d.cell(w.ID)
	var r Record
	var slot uint32
	var existed bool
	if earlier != 0 {
		last := &d.records[earlier-1]
		r, slot, existed = last.Record, last.slot, last.present
	} else if slot = v.find(w.ID); slot != 0 {
		r, existed = v.record(slot), true
	}
	present, err := t.step(&r, existed, w, d.count)
	if err != nil || !present && !existed {
		return err
	}

	i, b := d.n, emptyExact
	rec := &d.records[i]
	rec.Record, rec.present, rec.earlier, rec.slot = r, present, earlier, slot
	d.ids[i/pageLanes][i%pageLanes] = r.ID
	if present {
		b = stored(&r.Box)[0]
		d.count++
	}
	if existed {
		d.count--
	}
	for place, c := range b {
		d.bounds[i/simd.Lanes][place][i%simd.Lanes] = c
	}
	d.n++
	if earlier != 0 {
		d.records[earlier-1].replaced.Store(int32(d.n))
	}
	cell.Store(int32(d.n))
	return nil
}

// flush moves the delta into a new version.
func (t *Tree) flush() {
	d := t.delta
	if d == nil {
		return
	}
	t.delta = nil
	records := d.records[:d.n]
	reshaped := false
	for i := range records {
		if r := &records[i]; t.head.shift == 0 && r.present && !flat(&r.Box) {
			t.reshape(1)
			reshaped = true
		}
	}
	t.thaw()
	for i := range records {
		r := &records[i]
		slot := r.slot
		if reshaped {
			slot = t.head.find(r.ID)
		}
		if r.last(d.n) && (r.present || slot != 0) {
			t.set(slot, &r.Record, r.present)
		}
	}
	t.settle()
}
