package upkeep_test

import (
	"reflect"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/store"
)

func check(tr *tree.Tree) error {
	return tr.Pages.Check(reflect.ValueOf(tr.Slots).Elem().FieldByName("freeSlots").Len())
}

// leavesRead returns how many leaves a query for a box scans. A page's bounds count as one.
func leavesRead(v store.View, b geom.Box) (leaves int) {
	var below func(c store.Child)
	below = func(c store.Child) {
		if c.IsPage() {
			leaves++
			for leaf := range store.Bits(store.LeavesOf(&v.Base.Pages[c.Page()].Used)) {
				if v.Base.LeafBox(c.Page(), leaf).Overlaps(b) {
					leaves++
				}
			}
			return
		}
		n := &v.Base.Nodes[c]
		for lane := range store.Bits(n.Filled) {
			if v.Base.LaneBox(n, lane).Overlaps(b) {
				below(n.Children[lane])
			}
		}
	}
	below(0)
	return leaves
}
