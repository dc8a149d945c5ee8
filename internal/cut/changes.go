package cut

import (
	"cmp"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/write"
)

const (
	backlogShare = 16   // the backlog holds at most one record for so many entries,
	backlogLeast = 1024 // and so many more
	recordsAPart = 256
)

// backlog is what entries were before the last few fences changed them. It serves
// evaluators that run less often than fences, and is kept only while one does.
// Fences write it, and reader jobs read it.
type backlog struct {
	from, to uint64 // it has every change between these two cuts
	layers   [][]earlier
	change   query.Change

	mu           sync.Mutex // orders the reader jobs that set these
	depth, until uint64     // how many cuts to keep, and up to which one
}

// earlier is an entry as it was before the cut seq.
type earlier struct {
	seq uint64
	old write.Record
	was bool
}

func since(records []earlier, seq uint64) []earlier {
	i, _ := slices.BinarySearchFunc(records, seq+1, func(e earlier, seq uint64) int { return cmp.Compare(e.seq, seq) })
	return records[i:]
}

// KeepChanges notes how the cut differs from its Before, which a fence is about to release.
func (h *Hub) KeepChanges() {
	b, c := &h.backlog, &h.Cut
	if c.Before == nil {
		return
	}
	for _, j := range h.jumps.list {
		j.note(c)
	}
	if c.Seq > b.until || len(c.Before.Layers) != len(c.Now.Layers) {
		b.from, b.to, b.layers, b.depth = 0, 0, nil, 0
		return
	}
	if b.to != c.Seq-1 || len(b.layers) != len(c.Now.Layers) {
		b.from, b.layers = c.Seq-1, make([][]earlier, len(c.Now.Layers))
	}
	b.from, b.to = max(b.from, c.Seq-min(c.Seq, b.depth)), c.Seq
	for i := range b.layers {
		b.add(&b.layers[i], query.Diff{From: &c.Before.Layers[i].View, To: &c.Now.Layers[i].View})
	}
	for i, records := range b.layers {
		if b.layers[i] = since(records, b.from); len(b.layers[i]) == 0 {
			b.layers[i] = nil
		}
	}
}

// add appends a layer's changes, and moves from on until the rest fit.
func (b *backlog) add(records *[]earlier, d query.Diff) {
	room := d.To.Len()/backlogShare + backlogLeast
	if b.from == b.to || d.Size(room/2) > room/2 {
		b.from = b.to
		return
	}
	for part := range d.Parts() {
		d.Each(part, &b.change, func(c *query.Change) {
			*records = append(*records, earlier{b.to, c.Old, c.Was})
			(*records)[len(*records)-1].old.ID = c.ID()
		})
	}
	if over := len(*records) - room; over > 0 {
		b.from = max(b.from, (*records)[over-1].seq)
	}
}

// Changes is the way from an earlier cut to the present one, in one layer. It may
// name an entry several times: each with its present state as the new one, and one of
// them with its state at the earlier cut as the old.
type Changes struct {
	last    query.Diff
	earlier []earlier
}

// ChangesSince returns a layer's changes since the cut seq, if they are known. A
// call that spans several fences also makes the backlog cover such spans from now on.
func (h *Hub) ChangesSince(seq uint64, layer int) (Changes, bool) {
	b, c := &h.backlog, &h.Cut
	if c.Before == nil || layer >= len(c.Before.Layers) || seq >= c.Seq {
		return Changes{}, false
	}
	changes := Changes{last: query.Diff{From: &c.Before.Layers[layer].View, To: &c.Now.Layers[layer].View}}
	if seq == c.Seq-1 {
		return changes, true
	}
	b.mu.Lock()
	b.depth, b.until = max(b.depth, 2*(c.Seq-seq)), max(b.until, c.Seq+4*(c.Seq-seq)+16)
	b.mu.Unlock()
	if seq < b.from || b.to != c.Seq-1 || layer >= len(b.layers) {
		return Changes{}, false
	}
	changes.earlier = since(b.layers[layer], seq)
	return changes, true
}

// Size estimates the number of changes, and stops counting past limit.
func (c *Changes) Size(limit int) int { return len(c.earlier) + c.last.Size(limit) }

// Parts returns the number of independent parts that Each takes.
func (c *Changes) Parts() int { return c.last.Parts() + (len(c.earlier)+recordsAPart-1)/recordsAPart }

// Each is [query.Diff.Each].
func (c *Changes) Each(part int, change *query.Change, visit func(*query.Change)) {
	if part < c.last.Parts() {
		c.last.Each(part, change, visit)
		return
	}
	records := c.earlier[(part-c.last.Parts())*recordsAPart:]
	for _, e := range records[:min(len(records), recordsAPart)] {
		change.Old, change.Was = e.old, e.was
		if change.New, change.Is = c.last.To.Get(e.old.ID); change.Was || change.Is {
			visit(change)
		}
	}
}
