package trigger

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/cut"
)

func init() {
	cut.HistoryOf = func(rs any) *atomic.Pointer[cut.History] { return &rs.(*Regions).base.History }
}

// noteHistory copies an evaluation's events, if a debug page is open.
func (rs *Regions) noteHistory(tick uint64) {
	h := rs.base.History.Load()
	if h == nil {
		return
	}
	wanted := h.Add(tick, rs.base.Hub.Cut.Loads, func(yield func(uint64, cut.PastEvent) bool) {
		for slot := range rs.visitor.visited.all() {
			r := rs.table.regions[slot]
			if r.out.n == 0 {
				continue
			}
			for _, c := range r.out.changes() {
				e := cut.PastEvent{Tick: tick, ID: c.id, Layer: uint8(c.layer), Kind: uint8(c.kind), Reason: uint8(c.reason)}
				if !yield(uint64(handleOf(slot, r.gen)), e) {
					return
				}
			}
		}
	})
	if !wanted {
		rs.base.History.CompareAndSwap(h, nil)
	}
}
