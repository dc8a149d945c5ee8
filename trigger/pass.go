package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// pass is an entry that went through a region between two cuts.
type pass struct {
	slot uint32
	zones.Hit
	untested *untestedMove // if not nil, it may or may not have
}

// untestedMove is a move that a failing shape was not asked about. It is relative
// to the entry that the region follows, if any.
type untestedMove struct {
	from, to geom.Box
	seq      uint64 // of its cut
}

// untestedFor is how many cuts such a move is kept for, or a shape that always
// fails would pile them up for ever.
const untestedFor = 16

// passesThrough reports whether a box touched shape on its way to somewhere outside.
func passesThrough(shape *geom.Shape, from, to geom.Box) bool {
	return !shape.Overlaps(to) && shape.Crosses(from, to)
}

// passes is those that have not become events yet, by slot and then entry. They
// wait for their region's next evaluation, however many fail or are skipped.
type passes []pass

func (p pass) compare(o pass) int { return cmp.Or(cmp.Compare(p.slot, o.slot), p.Compare(o.Hit)) }

// tidy restores the order, and drops repeats and what is too old at the cut seq.
func (ps *passes) tidy(seq uint64) {
	*ps = slices.DeleteFunc(*ps, func(p pass) bool { return p.untested != nil && seq-p.untested.seq >= untestedFor })
	slices.SortFunc(*ps, pass.compare)
	*ps = slices.Compact(*ps)
}

// of returns the passes through one region.
func (ps passes) of(slot uint32) passes {
	find := func(slot uint32) int {
		i, _ := slices.BinarySearchFunc(ps, slot, func(p pass, slot uint32) int { return cmp.Compare(p.slot, slot) })
		return i
	}
	return ps[find(slot):find(slot+1)]
}

func (ps *passes) drop(visited bitset) {
	had := len(*ps)
	if *ps = slices.DeleteFunc(*ps, func(p pass) bool { return visited.has(p.slot) }); eval.Oversized(cap(*ps), had+1024) {
		*ps = eval.Trim(*ps)
	}
}

// appendEntries appends, once each, the entries that did pass through r.
func (ps passes) appendEntries(dst []zones.Hit, r *region) []zones.Hit {
	for _, p := range ps {
		if m := p.untested; m == nil || passesThrough(&r.def.Shape, m.from, m.to) {
			dst = append(dst, p.Hit)
		}
	}
	return slices.Compact(dst)
}

// addPasses gives an Enter and a Leave for each pass by an entry that was not an
// occupant and is not one now.
func (w *visitWorker) addPasses(r *region, changes []change) {
	w.passed = slices.DeleteFunc(w.passed, func(h zones.Hit) bool {
		_, cameOrWent := findChange(changes, h)
		set := r.setOf(h.Layer)
		return cameOrWent || set != nil && set.find(h.ID) >= 0
	})
	for _, h := range w.passed {
		w.changes = append(w.changes, change{h.ID, h.Layer, Enter, 0}, change{h.ID, h.Layer, Leave, 0})
		w.kinds[Enter]++
		w.kinds[Leave]++
	}
}

func (ps passes) write(w *codec.Writer, seq uint64) {
	w.Int(len(ps))
	for _, p := range ps {
		if w.Uint(uint64(p.slot)).Hit(p.Hit).Bool(p.untested != nil); p.untested != nil {
			w.Box(p.untested.from).Box(p.untested.to).Uint(min(seq-p.untested.seq, untestedFor))
		}
	}
}

// readPasses gives each untested move its age in place of a cut.
func readPasses(r *codec.Reader, t *table) passes {
	ps := make(passes, r.Len(4))
	for i := range ps {
		p := pass{slot: uint32(r.Upto(maxRegions)), Hit: r.Hit()}
		if r.Bool() {
			p.untested = &untestedMove{r.Box(), r.Box(), r.Upto(untestedFor)}
		}
		r.Require(int(p.slot) < len(t.regions) && t.alive.has(p.slot), "a pass has no region")
		r.Require(i == 0 || ps[i-1].compare(p) <= 0, "passes are out of order")
		ps[i] = p
	}
	return ps
}

// date turns those ages into cuts, given the present one.
func (ps passes) date(seq uint64) {
	for _, p := range ps {
		if p.untested != nil {
			p.untested.seq = seq - p.untested.seq
		}
	}
}
