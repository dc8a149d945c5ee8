package cut

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// HistoryLength is how many events a [History] keeps of one region.
	HistoryLength = 50
	// historyRegions is how many regions it keeps unasked: the first to have an event.
	// As many again may be asked for.
	historyRegions = 4096
)

// PastEvent is a trigger.Event with its tick and reason, whose types lie above this package.
type PastEvent struct {
	Tick, ID            uint64
	Layer, Kind, Reason uint8
}

// RegionHistory is a region's latest events, the oldest first. None is missing from
// the tick Since on, except those that newer ones have pushed out.
type RegionHistory struct {
	Since  uint64
	Events []PastEvent
}

// History is the recent events of a set of regions, for the debug page. It is safe
// for concurrent use.
type History struct {
	mu          sync.Mutex
	until       time.Time
	first, last uint64                    // ticks
	loads       uint64                    // of the index
	regions     map[uint64]*RegionHistory // by handle; nil before the first evaluation
	full        bool                      // some region's events have not been kept
}

// HistoryOf returns where a *trigger.Regions has its history, which is nil unless one is
// wanted. Package trigger sets it, as its type lies above this package and should gain no
// exported name.
var HistoryOf func(regions any) *atomic.Pointer[History]

// KeepHistory has the evaluations of a *trigger.Regions keep a history for at least d.
func KeepHistory(regions any, d time.Duration) *History {
	kept, until := HistoryOf(regions), time.Now().Add(d)
	h := kept.Load()
	for ; h == nil; h = kept.Load() {
		kept.CompareAndSwap(nil, &History{until: until})
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if until.After(h.until) {
		h.until = until
	}
	return h
}

// Add takes an evaluation's events by their regions' handles, or reports false if they
// are no longer wanted. A load of the index starts the history afresh.
func (h *History) Add(tick, loads uint64, events iter.Seq2[uint64, PastEvent]) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().After(h.until) {
		return false
	}
	if h.regions == nil || loads != h.loads || len(h.regions) > 2*historyRegions {
		h.regions, h.first, h.loads, h.full = map[uint64]*RegionHistory{}, tick, loads, false
	}
	h.last = tick
	var r *RegionHistory
	var current uint64 // no region has this handle
	for handle, e := range events {
		if handle != current {
			if current, r = handle, h.regions[handle]; r == nil && len(h.regions) < historyRegions {
				r = &RegionHistory{Since: h.first}
				h.regions[handle] = r
			}
		}
		if r == nil {
			h.full = true
			continue
		}
		if len(r.Events) == 2*HistoryLength {
			r.Events = slices.Delete(r.Events, 0, HistoryLength)
		}
		r.Events = append(r.Events, e)
	}
	return true
}

// Of returns a copy of a region's history, and keeps that from now on. It reports
// false if there has been no evaluation to keep.
func (h *History) Of(handle uint64) (RegionHistory, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.regions == nil {
		return RegionHistory{}, false
	}
	r := h.regions[handle]
	if r == nil {
		if r = (&RegionHistory{Since: h.first}); h.full {
			r.Since = h.last + 1
		}
		h.regions[handle] = r
	}
	return r.latest(), true
}

func (r *RegionHistory) latest() RegionHistory {
	return RegionHistory{r.Since, slices.Clone(r.Events[max(0, len(r.Events)-HistoryLength):])}
}

// Clone returns a copy that no evaluation adds to.
func (h *History) Clone() *History {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := &History{first: h.first, last: h.last, full: h.full}
	if h.regions != nil {
		c.regions = make(map[uint64]*RegionHistory, len(h.regions))
	}
	for handle, r := range h.regions {
		c.regions[handle] = new(r.latest())
	}
	return c
}
