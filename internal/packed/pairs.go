package packed

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

// Join is the overlapping pairs between the entries of A and of B that Filter
// admits. With Self it is those within A, each once, and B is not used.
type Join struct {
	A, B   View
	Self   bool
	Filter Filter
}

func (j *Join) other() *View {
	if j.Self {
		return &j.A
	}
	return &j.B
}

// Parts returns the number of independent parts that Each takes.
func (j *Join) Parts() int { return len(j.A.base.nodes) + 1 }

// Each yields the pairs of one part, A's member first, until yield returns
// false. It reports whether it got to the end.
func (j *Join) Each(part int, yield func(a, b uint64) bool) bool {
	if part == len(j.A.base.nodes) {
		return j.logged(yield)
	}
	n := &j.A.base.nodes[part]
	for lane := range ones(n.prune(n.filled, &j.Filter)) {
		if n.children[lane].isPage() && !j.page(n.pageRef(lane, &j.Filter), j.A.base.laneBox(n, lane), yield) {
			return false
		}
	}
	return true
}

// page pairs one page of A with the pages of B around it.
func (j *Join) page(ref pageRef, bounds geom.Box, yield func(a, b uint64) bool) bool {
	a, b := j.A.base, j.other().base
	simd.Prefetch(a.kernels, a.pages[ref.index])
	lanes := a.pages[ref.index].used
	j.A.admit(ref, &lanes, &j.Filter)
	if j.Self && !a.pairsWithin(ref.index, &lanes, yield) {
		return false
	}
	var d descent
	d.start(b, &bounds, nil, &j.Filter)
	for other, ok := d.next(b, nil, &j.Filter); ok; other, ok = d.next(b, nil, &j.Filter) {
		if (!j.Self || other.index > ref.index) && !j.across(ref, &lanes, other, yield) {
			return false
		}
	}
	return true
}

// flip turns a narrowed box into a query in the same frame.
func flip(q *simd.Quad) simd.Quad { return simd.Quad{-q[2], -q[3], -q[0], -q[1]} }

// pairsWithin yields the pairs among some lanes of one page.
func (v *Version) pairsWithin(index int32, lanes *simd.Mask, yield func(a, b uint64) bool) bool {
	p := v.pages[index]
	xy, z := &p.xy, v.block(index, int(v.shift))
	// match tests one group against a box of another, on every plane.
	match := func(g, gz *simd.Group, q, qz *simd.Quad) uint16 {
		f := flip(q)
		m := v.kernels.Match(g, &f)
		if v.shift != 0 && m != 0 {
			f = flip(qz)
			m &= v.kernels.Match(gz, &f)
		}
		return m
	}
	leaves := leavesOf(lanes)
	for la := range ones(leaves) {
		ga, gaz := &xy.Leaves[la], &z.Leaves[la]
		for lb := range ones(match(&xy.Bounds, &z.Bounds, &xy.Bounds[la], &z.Bounds[la]) & leaves >> la << la) {
			gb, gbz := &xy.Leaves[lb], &z.Leaves[lb]
			near, others := lanes.Leaf(la), lanes.Leaf(lb)
			if la != lb {
				near &= match(ga, gaz, &xy.Bounds[lb], &z.Bounds[lb])
			}
			for i := range ones(near) {
				if la == lb {
					others &= others - 1
				}
				for k := range ones(match(gb, gbz, &ga[i], &gaz[i]) & others) {
					x, y := la<<4|i, lb<<4|k
					sure := v.shift == 0 && clearly(&ga[i], &gb[k])
					if (sure || v.box(p.slots[x]).Overlaps(v.box(p.slots[y]))) && !yield(p.ids[x], p.ids[y]) {
						return false
					}
				}
			}
		}
	}
	return true
}

// clearly reports whether two narrowed boxes overlap with no tie.
func clearly(a, b *simd.Quad) bool {
	return a[0] < -b[2] && a[1] < -b[3] && b[0] < -a[2] && b[1] < -a[3]
}

// reframe returns a query for what a narrowed box of one page may overlap in
// another page. The frames differ, so it goes through float64.
func (v *Version) reframe(index int32, xy, z *simd.Quad) (q box) {
	origin := &v.pages[index].origin
	e := widen(xy, &origin[0])
	q[0], q[1] = simd.Exact{-e[2], -e[3], -e[0], -e[1]}, simd.Exact{0, 1, 0, 1}
	if v.shift != 0 {
		e = widen(z, &origin[1])
		q[1][0], q[1][2] = -e[2], -e[0]
	}
	return q
}

// touching returns the lanes of a page that may overlap the query q.
func (v *Version) touching(ref pageRef, q *box) simd.Mask {
	p := pageProbe{pageRef: ref}
	var hits simd.Hits
	if v.aim(&p, q); p.leaves != 0 {
		v.strike(&p, &hits)
	}
	return hits.Maybe
}

// across yields the pairs between some lanes of a page of A and a page of B.
// Only entries that reach into the other page's bounds can be in one.
func (j *Join) across(ref pageRef, lanes *simd.Mask, other pageRef, yield func(a, b uint64) bool) bool {
	a, b := j.A.base, j.other().base
	bounds := b.pageBounds(other.index)
	q := b.reframe(other.index, &bounds[0], &bounds[1])
	border := a.touching(ref, &q)
	for i := range border {
		border[i] &= lanes[i]
	}
	pa, pb, z := a.pages[ref.index], b.pages[other.index], a.block(ref.index, int(a.shift))
	for x := range Lanes(&border) {
		q = a.reframe(ref.index, &pa.xy.Leaves[x>>4][x&15], &z.Leaves[x>>4][x&15])
		hits := b.touching(other, &q)
		if noLanes(&hits) {
			continue
		}
		j.other().admit(other, &hits, &j.Filter)
		for y := range Lanes(&hits) {
			if a.box(pa.slots[x]).Overlaps(b.box(pb.slots[y])) && !yield(pa.ids[x], pb.ids[y]) {
				return false
			}
		}
	}
	return true
}

// logged yields the pairs with a member in a delta.
func (j *Join) logged(yield func(a, b uint64) bool) bool {
	var s Scan
	for r := range j.A.recent(&j.Filter) {
		s.SetBox(r.Box, j.Filter)
		for s.Start(j.other()); s.Next(); {
			for lane := range Lanes(&s.Lanes) {
				// Within one delta, each member finds the other.
				if id := s.IDs[lane]; (!j.Self || s.page != nil || r.ID < id) && !yield(r.ID, id) {
					return false
				}
			}
		}
	}
	if j.Self {
		return true
	}
	for r := range j.B.recent(&j.Filter) {
		s.SetBox(r.Box, j.Filter)
		for s.Start(&j.A); s.Next() && s.page != nil; {
			for lane := range Lanes(&s.Lanes) {
				if !yield(s.IDs[lane], r.ID) {
					return false
				}
			}
		}
	}
	return true
}
