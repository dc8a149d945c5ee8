package packed

import "github.com/vicinity/vicinity/geom"

// Visit walks the tree from the top. It descends where enter says so, and
// calls visit with the entries that f admits there, until that returns false.
// It reports whether it got to the end.
func (v *View) Visit(f Filter, enter func(bounds geom.Box, depth int) bool, visit func(Record) bool) bool {
	if !v.visitNode(0, 0, &f, enter, visit) {
		return false
	}
	for r := range v.recent(&f) { // each stands as a leaf of its own
		if enter(r.Box, 0) && !visit(*r) {
			return false
		}
	}
	return true
}

func (v *View) visitNode(c child, depth int, f *Filter, enter func(geom.Box, int) bool, visit func(Record) bool) bool {
	n := &v.base.nodes[c]
	for lane := range ones(n.prune(n.filled, f)) {
		if !enter(v.base.laneBox(n, lane), depth) {
			continue
		}
		if below := n.children[lane]; !below.isPage() {
			if !v.visitNode(below, depth+1, f, enter, visit) {
				return false
			}
		} else if !v.visitPage(n.pageRef(lane, f), depth+1, f, enter, visit) {
			return false
		}
	}
	return true
}

func (v *View) visitPage(ref pageRef, depth int, f *Filter, enter func(geom.Box, int) bool, visit func(Record) bool) bool {
	p := v.base.pages[ref.index]
	for leaf := range ones(leavesOf(&p.used)) {
		if !enter(v.base.leafBox(ref.index, leaf), depth) {
			continue
		}
		lanes := leafMask(leaf, allLeaves)
		v.admit(ref, &lanes, f)
		for lane := range Lanes(&lanes) {
			if !visit(v.base.record(p.slots[lane])) {
				return false
			}
		}
	}
	return true
}
