package query

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Visit walks the tree from the top. It descends where enter says so, and
// calls visit with the entries that f admits there, until that returns false.
// It reports whether it got to the end.
func Visit(v *store.View, f store.Filter, enter func(bounds geom.Box, depth int) bool, visit func(write.Record) bool) bool {
	if !visitNode(v, 0, 0, &f, enter, visit) {
		return false
	}
	for r := range v.Recent(&f) { // each stands as a leaf of its own
		if enter(r.Box, 0) && !visit(*r) {
			return false
		}
	}
	return true
}

func visitNode(v *store.View, c store.Child, depth int, f *store.Filter, enter func(geom.Box, int) bool, visit func(write.Record) bool) bool {
	n := &v.Base.Nodes[c]
	for lane := range store.Bits(prune(n, n.Filled, f)) {
		if !enter(v.Base.LaneBox(n, lane), depth) {
			continue
		}
		if below := n.Children[lane]; !below.IsPage() {
			if !visitNode(v, below, depth+1, f, enter, visit) {
				return false
			}
		} else if !visitPage(v, refTo(n, lane, f), depth+1, f, enter, visit) {
			return false
		}
	}
	return true
}

func visitPage(v *store.View, ref pageRef, depth int, f *store.Filter, enter func(geom.Box, int) bool, visit func(write.Record) bool) bool {
	p := v.Base.Pages[ref.index]
	for leaf := range store.Bits(store.LeavesOf(&p.Used)) {
		if !enter(v.Base.LeafBox(ref.index, leaf), depth) {
			continue
		}
		lanes := store.LeafMask(leaf, store.AllLeaves)
		admit(v, ref, &lanes, &lanes, f)
		for lane := range store.Lanes(&lanes) {
			if !visit(v.Base.Record(p.Slots[lane])) {
				return false
			}
		}
	}
	return true
}
