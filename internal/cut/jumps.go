package cut

import (
	"maps"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/internal/tree/query"
)

// Jumps is the cut at which entries last teleported or were added. Stamps tell that
// across one fence only, so every cut is noted: by the evaluator that owns it, or else
// by the next fence. The index's resource keeps those two apart.
type Jumps struct {
	mu        sync.Mutex // for several saves that note one cut
	watching  bool
	noted     uint64 // the last cut
	forgotten uint64
	last      map[jumper]uint64
}

type jumper struct {
	id    uint64
	layer int
}

// jumpWatchers is the Jumps that fences keep up. Reader jobs change it under mu.
type jumpWatchers struct {
	mu   sync.Mutex
	list []*Jumps
}

// Watch notes the present cut, or starts after it. It is for jobs that read the index.
func (j *Jumps) Watch(h *Hub) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.watching {
		j.note(&h.Cut)
		return
	}
	j.watching, j.noted = true, h.Cut.Seq
	h.jumps.mu.Lock()
	defer h.jumps.mu.Unlock()
	h.jumps.list = append(h.jumps.list, j)
}

// Stop undoes Watch, and forgets everything.
func (j *Jumps) Stop(h *Hub) {
	j.watching, j.last = false, nil
	h.jumps.mu.Lock()
	defer h.jumps.mu.Unlock()
	h.jumps.list = slices.DeleteFunc(h.jumps.list, func(o *Jumps) bool { return o == j })
}

func (j *Jumps) note(c *Cut) {
	if j.noted == c.Seq || c.Before == nil {
		return
	}
	j.noted = c.Seq
	entries := 0
	for layer := range c.Before.Layers {
		entries += c.Now.Layers[layer].View.Len()
		query.Diff{From: &c.Before.Layers[layer].View, To: &c.Now.Layers[layer].View}.Jumps(func(id uint64) {
			if j.last == nil {
				j.last = make(map[jumper]uint64)
			}
			j.last[jumper{id, layer}] = c.Seq
		})
	}
	if len(j.last) > 2*entries+1024 { // one that has gone is noted again if it comes back
		j.keep(func(e jumper, _ uint64) bool { _, ok := c.Now.Layers[e.layer].View.Get(e.id); return ok })
	}
}

// Empty reports whether no jump is remembered.
func (j *Jumps) Empty() bool { return len(j.last) == 0 }

// Last returns the cut of an entry's last jump, or 0.
func (j *Jumps) Last(layer int, id uint64) uint64 { return j.last[jumper{id, layer}] }

// Forget drops the jumps up to the cut seq.
func (j *Jumps) Forget(seq uint64) {
	if seq != j.forgotten {
		j.forgotten = seq
		j.keep(func(_ jumper, at uint64) bool { return at > seq })
	}
}

func (j *Jumps) keep(wanted func(jumper, uint64) bool) {
	had := len(j.last)
	if maps.DeleteFunc(j.last, func(e jumper, at uint64) bool { return !wanted(e, at) }); had > 4*len(j.last)+4096 {
		j.last = maps.Collect(maps.All(j.last)) // a map never shrinks
	}
}
