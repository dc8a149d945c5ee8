package tree

import (
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Commit is Apply for writes that are published at once. A few go to the
// log and cost no new version.
func (t *Tree) Commit(r parallel.Runner, chunks write.Chunks) (refusals []write.Refusal) {
	total := chunks.Summarize().Writes
	if total > store.LogSize/2 {
		return t.Apply(r, chunks)
	}
	t.reserveLog(total)
	for _, c := range chunks {
		for i := range c.N {
			w := c.At(i, c.ID[i], c.Op[i])
			if err := t.logWrite(&w); err != nil {
				refusals = append(refusals, write.Refusal{ID: w.ID, Op: w.Op, Err: err})
			}
		}
	}
	return refusals
}

// CommitOne is Commit for a single write.
func (t *Tree) CommitOne(w *write.Write) error {
	t.reserveLog(1)
	return t.logWrite(w)
}

func (t *Tree) reserveLog(n int) {
	if t.log != nil && t.log.N+n > store.LogSize {
		t.flush()
	}
	if t.log == nil {
		t.log = store.NewLog(t.head)
	}
}

func (t *Tree) logWrite(w *write.Write) error {
	return t.log.Add(t.head, w.ID, func(r write.Record, present bool) (write.Record, bool, error) {
		present, err := t.Slots.Step(&r, present, w, t.log.Count)
		return r, present, err
	})
}

// flush moves the log into a new version.
func (t *Tree) flush() {
	d := t.log
	if d == nil {
		return
	}
	t.log = nil
	records := d.Records[:d.N]
	renumbered := false
	for i := range records {
		renumbered = renumbered || t.needZ(nil, records[i].Present && !write.Flat(&records[i].Box))
	}
	t.forkHead(nil, store.Overwritten{})
	for i := range records {
		r := &records[i]
		slot := r.Slot
		if renumbered {
			slot = t.head.Find(r.ID)
		}
		if r.Last(d.N) && (r.Present || slot != 0) {
			t.Slots.Set(t.head, slot, &r.Record, r.Present)
		}
	}
	t.updatePages(nil)
}
