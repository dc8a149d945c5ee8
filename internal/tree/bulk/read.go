package bulk

import "github.com/vicinity/vicinity/internal/kernel"

// Len returns the number of lists.
func (l *Lists[L]) Len() int { return l.n }

func (l *Lists[L]) at(i int) *list {
	if l.byEntry {
		return &l.lists[l.order.entries[:l.n][i].Tag]
	}
	return &l.lists[:l.n][i]
}

// IDs returns a list.
func (l *Lists[L]) IDs(i int) []uint64 {
	if i%readAhead == 0 {
		l.prefetchAfter(i)
	}
	r := l.at(i)
	return l.chunks[r.chunk].ids[r.from:r.to:r.to]
}

// Layers returns the layer of each of a list's IDs.
func (l *Lists[L]) Layers(i int) []L {
	r := l.at(i)
	return l.chunks[r.chunk].layers[r.from:r.to:r.to]
}

// Distances returns the distance of each of a list's IDs, or nil.
func (l *Lists[L]) Distances(i int) []float64 {
	if r := l.at(i); l.distances {
		return l.chunks[r.chunk].distances[r.from:r.to:r.to]
	}
	return nil
}

// readAhead is how many lists start loading together.
const readAhead = 8

// prefetchAfter starts loading the next few lists, and where the few after those are. They
// were written in spatial order and are mostly read by number, so each would miss the cache.
func (l *Lists[L]) prefetchAfter(i int) {
	if i < 0 || i > l.n-3*readAhead {
		return
	}
	for next := i + readAhead; next < i+2*readAhead; next++ {
		kernel.PrefetchPart(l.kernels, l.at(next+readAhead), 0, 1)
		r := l.at(next)
		c := l.chunks[r.chunk]
		// One more line, since a list need not start with one.
		end := min(int(r.to)+7, len(c.ids))
		if kernel.PrefetchSlice(l.kernels, c.ids[r.from:end]); l.distances {
			kernel.PrefetchSlice(l.kernels, c.distances[r.from:end])
		}
	}
}
