package fov

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/zones"
)

// worker is the scratch space for one observer at a time.
type worker struct {
	views     *Views
	catalog   *catalog
	candidate Candidate
	seq       uint64 // of the cut in which found was

	turns [2]turn // the present observer's and the next one's, by their numbers in the tour
	begun bool    // the next one's has its hits
	end   int     // of the worker's share of a loop
	next  []Seen  // the part of the next one's last result that is yet to be loaded

	scan         query.NearScan
	sorter       order.IDs
	found, spare []Seen // in the order of a result
	gone         []zones.Hit
	largest      int // the longest that found has been since the last trim

	occlusion occlusion

	kept    []bool // by entry that is being chosen from
	ranks   []rank
	nearest []query.Ranked
	guess   float64 // for the present observer's next search

	// Values are put together here, and reach the observer once none can fail.
	values  table
	encoded codec.Writer

	counts Stats
}

// turn is an observer in its place, and what is around it.
type turn struct {
	sight  sight
	hits   hits
	placed bool
}

// trim drops the scratch space once the crowd that needed it has gone.
func (w *worker) trim() {
	if eval.Oversized(cap(w.found)+cap(w.spare)+cap(w.turns[0].hits.IDs)+cap(w.turns[1].hits.IDs)+cap(w.gone), w.largest+1024) {
		*w = worker{views: w.views, counts: w.counts}
	}
	w.largest = 0
}

// place puts l where it looks from, given the centre of the followed entry. Its
// heading must already include the entry's rotation.
// It reports false if that is too far out for the shape to exist.
func (l *sight) place(anchor geom.Vec) bool {
	switch {
	case l.follows:
		if l.hasEye && l.heading != (geom.Rotation{}) {
			l.eye = l.heading.Apply(l.eye)
		}
		l.shape, l.eye = eval.Place(&l.shape, l.heading, anchor), l.eye.Add(anchor)
		l.hasEye = true
		return l.shape.Err() == nil && geom.Point(l.eye).Check() == nil
	case !l.hasEye && l.test != nil:
		l.eye = l.shape.Bounds().Center()
	}
	return true
}

// refresh gives the ith observer of the tour a result from this index alone. It first
// searches for the next one, whose boxes then load meanwhile.
func (w *worker) refresh(i int) {
	tour, t := &w.views.tour, &w.turns[i&1]
	o, at := tour.at(i)
	if w.candidate.Observer, w.found = o.id, w.found[:0]; !w.begun {
		w.begin(i)
	}
	if w.begun = false; i+1 < w.end {
		next, _ := tour.at(i + 1)
		if tour.prefetch(i + 2); !query.IsCustom(&next.spec.shape) { // or its failure would be put down to this one
			w.begin(i + 1)
			w.next, w.begun = next.seen, true
		}
	}
	if t.placed {
		w.see(&t.hits, &t.sight, o)
		o.guess = w.guess
	}
	w.fetch(Everything)
	o.missing = o.missing[:0]
	w.publish(o, *at)
	w.next = nil
}

func (w *worker) begin(i int) {
	o, at := w.views.tour.at(i)
	t := &w.turns[i&1]
	t.sight = o.spec.sight
	t.sight.heading = t.sight.rotation(at.facing)
	if t.placed = (at.anchored || !t.sight.follows) && t.sight.place(at.anchor); t.placed {
		w.search(&t.hits, &t.sight, o.guess)
	}
}

// loadNext starts loading a little more of the next observer's last result. All at once
// would be more loads than the processor can wait for in the background.
func (w *worker) loadNext() {
	n := min(len(w.next), 5)
	kernel.PrefetchSlice(w.views.base.Hub.Kernels, w.next[:n])
	w.next = w.next[n:]
}

// fetch reads the selected components of what was found, out of those allowed.
func (w *worker) fetch(allowed Selection) {
	if len(w.catalog.components) == 0 {
		return
	}
	for row := range w.found {
		s := &w.found[row]
		if s.selected &= allowed; s.selected != Nothing {
			w.values.fetch(w.catalog, s, row)
		}
	}
}

// publish makes what was found o's result. It runs none of the user's code,
// so an observer is either wholly refreshed or untouched.
func (w *worker) publish(o *observer, at status) {
	before, gone := o.seen, w.gone[:0]
	var changes [Moved + 1]uint64
	for i := range w.found {
		s := &w.found[i]
		if i%4 == 0 {
			w.loadNext()
		}
		for len(before) > 0 && precedes(&before[0], s) {
			gone, before = append(gone, before[0].Hit), before[1:]
		}
		if s.Change = Appeared; len(before) > 0 && before[0].Hit == s.Hit {
			if s.Change = Moved; before[0].Box.Min == s.Box.Min && before[0].Box.Max == s.Box.Max {
				s.Change = Unchanged
			}
			before = before[1:]
		}
		changes[s.Change]++
	}
	for i := range before {
		gone = append(gone, before[i].Hit)
	}
	if o.spec.detailed {
		w.addDetails(o, w.seq)
	}
	if o.seq = w.seq; o.jumped != nil {
		o.jumped = nil
	}

	n, c := len(w.found), &w.counts
	if eval.Oversized(cap(o.seen), n) {
		o.values = table{}
	}
	o.serial, at.seen = w.views.results.serial, n
	o.setStatus(at) // before the copies, whose stores its lock would wait for
	w.gone, o.gone = gone, append(resized(o.gone, len(gone))[:0], gone...)
	w.copyFound(&o.seen, &o.values)
	c.Refreshed, c.Seen, c.Appeared, c.Moved, c.Disappeared = c.Refreshed+1, c.Seen+n, c.Appeared+changes[Appeared], c.Moved+changes[Moved], c.Disappeared+uint64(len(gone))
}

func precedes(a, b *Seen) bool { return a.Layer < b.Layer || a.Layer == b.Layer && a.ID < b.ID }

// copyFound copies what was found to list, and its values to t.
func (w *worker) copyFound(list *[]Seen, t *table) {
	found := w.found
	if len(w.catalog.components) > 0 {
		for row := len(found) - 1; row >= 0; row-- { // downward, to size each column once
			if s := &found[row]; s.selected != Nothing {
				t.adopt(s, row)
			} else if s.table != nil {
				s.table, s.row = nil, 0
			}
		}
	}
	*list = append(resized(*list, len(found))[:0], found...)
}

// resized returns s with length n and any content. It leaves room for a crowd
// to vary without allocating, and gives memory back when the crowd has gone.
func resized[T any](s []T, n int) []T {
	if n > cap(s) || eval.Oversized(cap(s), n) {
		return make([]T, n, n+n/2+8)
	}
	return s[:n]
}
