package bulk

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
)

// entryOrder is the sources by layer and ID. Lists are stored by slot, which an entry
// keeps for life, so the order of one search mostly serves the next.
type entryOrder struct {
	entries []order.Record // Tag is the index of the entry's list
	search  uint16         // counts searches, and is never 0
	last    uint16         // the search before, if it succeeded: entries has its sources
	sorted  bool           // the present search has succeeded
	given   []order.Record
}

// Entry returns whose neighbours a list holds.
func (l *Lists[L]) Entry(i int) (id uint64, layer L) {
	if !l.byEntry {
		return 0, 0
	}
	e := &l.order.entries[:l.n][i]
	return e.ID, L(e.Layer)
}

// Find returns the list of an entry's neighbours.
func (l *Lists[L]) Find(id uint64, layer L) (int, bool) {
	if l.n == 0 || !l.byEntry {
		return 0, false
	}
	entries := l.order.entries
	// IDs are often consecutive.
	if i := id - entries[0].ID; i < uint64(len(entries)) && entries[i].ID == id && L(entries[i].Layer) == layer {
		return int(i), true
	}
	return slices.BinarySearchFunc(entries, id, func(r order.Record, id uint64) int {
		return cmp.Or(cmp.Compare(L(r.Layer), layer), cmp.Compare(r.ID, id))
	})
}

// beginEntries makes room for the lists of so many slots, none of which is current.
func (l *Lists[L]) beginEntries(slots int) {
	if cap(l.lists) > 4*slots+1024 {
		l.lists, l.order.entries, l.order.given = nil, nil, nil
	}
	if cap(l.lists) < slots {
		l.lists = memory.Allocate[list](slots + slots/8)
	}
	l.lists = l.lists[:slots]
	if l.order.last = 0; l.order.sorted {
		l.order.last, l.order.sorted = l.order.search, false
	}
	if l.order.search++; l.order.search == 0 {
		clear(l.lists[:cap(l.lists)])
		l.order.search++
	}
}

// orderEntries sorts the sources, unless they are those of the last search.
func (l *Lists[L]) orderEntries() {
	o, n, repeated := &l.order, 0, 0
	for w := range l.loop.All {
		n, repeated = n+len(w.listed), repeated+w.repeated
	}
	if l.n, o.sorted = n, true; o.last != 0 && repeated == n && n == len(o.entries) {
		return
	}
	o.given, l.unsorted, n = memory.Sized(o.given, n), l.unsorted[:0], 0
	for w := range l.loop.All {
		l.unsorted, n = append(l.unsorted, o.given[n:][:len(w.listed)]), n+len(w.listed)
		l.listers = append(l.listers, w)
	}
	l.loop.Each(l, len(l.listers), 1, (*Lists[L]).listEntries)
	l.listers = slices.Delete(l.listers, 0, len(l.listers))
	o.entries = l.sorter.Sort(l.runner, o.entries, l.unsorted)
}

func (l *Lists[L]) listEntries(lo, hi int, _ *worker[L]) {
	for i := lo; i < hi; i++ {
		for j, at := range l.listers[i].listed {
			r, e := &l.lists[at], &l.unsorted[i][j]
			e.ID, e.Layer, e.Tag = r.id, r.layer, at
		}
	}
}
