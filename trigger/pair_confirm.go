package trigger

import (
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/zones"
)

// pairConfirmer puts the pairs that a full search found to the user's test.
type pairConfirmer struct {
	test   func(a, b zones.Entry) bool
	asked  []pairKey // a pair that is turned down gets the Tag Leave
	before pairSet
}

// confirm drops the pairs that fail the test, and returns the failure of a pair
// whose test did not return. Such a pair stays as it was.
func (ps *pairSearcher) confirm(test func(a, b zones.Entry) bool, old pairSet, found int) error {
	c := &ps.confirmer
	c.test, c.before, c.asked = test, old, memory.Trimmed(c.asked, 4*found)[:0]
	var first *pairWorker
	for w := range ps.pool.All {
		if c.asked, w.found = append(c.asked, w.found...), w.found[:0]; first == nil {
			first = w
		}
	}
	err := ps.pool.Guard(len(c.asked), 256, (*pairWorker).confirmRange, (*pairWorker).failTest)
	if first != nil {
		c.asked = slices.DeleteFunc(c.asked, func(k pairKey) bool { return k.Tag != 0 })
		first.found = append(first.found, c.asked...)
	}
	c.test, c.before = nil, pairSet{}
	return err
}

func (w *pairWorker) confirmRange(items *eval.Items) {
	c, world := &w.ps.confirmer, w.ps.hub.Cut.Now
	entry := func(h zones.Hit) zones.Entry {
		r, _ := eval.Get(world, h)
		return zones.Entry{Hit: h, Box: r.Box, Categories: r.Categories}
	}
	for ; items.Next < items.End; items.Next++ {
		if p := members(c.asked[items.Next]); !c.test(entry(p.A), entry(p.B)) {
			c.asked[items.Next].Tag = uint32(Leave)
		}
	}
}

func (w *pairWorker) failTest(items *eval.Items) string {
	c := &w.ps.confirmer
	k := &c.asked[items.Next]
	if items.Next++; !c.before.has(*k) {
		k.Tag = uint32(Leave)
	}
	return fmt.Sprintf("pair of %d and %d", k.ID, k.Other)
}
