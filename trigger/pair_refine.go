package trigger

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

const (
	// pairBatch is how many pairs wait for the exact test. Their members are looked
	// up together, so that the cache misses overlap.
	pairBatch = 128
	// pairBodyBits gives room for the entries of a page and of those around it.
	pairBodyBits = 10
)

// pairRefiner is a worker's state for testing pairs by their true shapes.
type pairRefiner struct {
	candidates [][2]uint64 // an ID of each side; empty between a worker's ranges
	// bodies is a cache by hash: a search meets all the pairs of one entry at
	// about the same time. It is empty between evaluations.
	bodies    []pairBody
	missing   []*pairBody
	displaced pairBody
}

type pairBody struct {
	hit           zones.Hit
	known, listed bool // listed is among the missing
	box           geom.Box
	place         *volumePlace
	placement     *placement
	isVolume      bool
	body          geom.Body
}

// refine keeps the candidates that do touch, and reports whether to go on.
func (w *pairWorker) refine() bool {
	if len(w.candidates) == 0 {
		return true
	}
	if w.bodies == nil {
		w.bodies = make([]pairBody, 1<<pairBodyBits)
	}
	for i := range w.ps.sides {
		side := &w.ps.sides[i]
		for _, ids := range w.candidates {
			w.want(side, ids[i])
		}
		w.fetch(side)
	}
	more := true
	for _, ids := range w.candidates {
		more = more && (!w.touch(ids[0], ids[1]) || w.keep(ids[0], ids[1]))
	}
	w.candidates = w.candidates[:0]
	return more
}

func (w *pairWorker) cached(s *pairSide, id uint64) *pairBody {
	return &w.bodies[write.Hash(id, uint64(s.layer))>>(64-pairBodyBits)]
}

// want returns an entry's place in the cache. If that holds another entry, it
// lists the place for the next fetch, unless it is listed already.
func (w *pairWorker) want(s *pairSide, id uint64) *pairBody {
	hit, b := zones.Hit{ID: id, Layer: s.layer}, w.cached(s, id)
	if !b.listed && (!b.known || b.hit != hit) {
		b.hit, b.listed, w.missing = hit, true, append(w.missing, b)
	}
	return b
}

// fetch fills in the missing bodies. Each loop is short and follows one pointer,
// so the processor runs several of its turns at once.
func (w *pairWorker) fetch(s *pairSide) {
	for _, b := range w.missing {
		b.known, b.listed, b.place, b.placement = true, false, nil, nil
		if s.volumes != nil {
			if r, ok := s.volumes.byID.Load(b.hit.ID); ok {
				b.place = &r.place
			}
		}
	}
	seq := w.ps.hub.Cut.Seq
	for _, b := range w.missing {
		if b.place != nil {
			if o, placed := b.place.in(seq); placed {
				b.placement = o
			}
		}
	}
	for _, b := range w.missing {
		r, _ := s.view.Get(b.hit.ID)
		b.box = r.Box
	}
	for _, b := range w.missing {
		if b.isVolume = b.placement != nil && b.placement.body(&b.body, &b.box); !b.isVolume {
			b.body, _ = b.box.Shape().Body() // a stored box is valid
		}
	}
	w.missing = w.missing[:0]
}

func (w *pairWorker) body(s *pairSide, id uint64) *pairBody {
	b := w.want(s, id)
	if b.listed { // another of the batch has the same place
		w.fetch(s)
	}
	return b
}

// touch is the exact test for two entries whose boxes overlap.
func (w *pairWorker) touch(a, b uint64) bool {
	first := w.body(&w.ps.sides[0], a)
	if w.cached(&w.ps.sides[1], b) == first { // the second is about to take its place
		w.displaced, first = *first, &w.displaced
	}
	second := w.body(&w.ps.sides[1], b)
	return !first.isVolume && !second.isVolume || first.body.Overlaps(&second.body)
}
