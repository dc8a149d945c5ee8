package inspect

import (
	"iter"
	"math"
	"strconv"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
)

const (
	maxShapes        = 20_000  // regions looked at in a frame, and as many observers
	maxCorners       = 100_000 // of the outlines that are sent; shapes past it are sent as bounds
	maxSourceCorners = 300_000 // of those outlines, before they are clipped and thinned
	minOutline       = 4       // pixels; a smaller shape looks no different from its bounds
	minClickable     = 16      // pixels; a smaller shape is not picked by its border
	// maxLocated bounds what one Regions.At is expected to find, as an evaluation
	// that starts meanwhile waits for it.
	maxLocated = 2_000
)

// shapes is the regions or the observers in view.
type shapes struct {
	Boxes    []int32    `json:"boxes"`  // four sides and a count each
	BoxIDs   []string   `json:"boxIds"` // handles or IDs; empty below minClickable
	Outlines []outlined `json:"outlines"`
	Partial  bool       `json:"partial"` // more may be in view
}

type outlined struct {
	Rings [][]int32 `json:"rings"`
	Count int       `json:"count"` // of occupants, or of entries seen
	ID    string    `json:"id"`
}

func (p *painter) add(to *shapes, id uint64, s geom.Shape, count int) {
	r := p.cam.rect(s.Bounds())
	if s.Err() != nil || !p.cam.sees(r) {
		return
	}
	var name string
	if r.size() >= minClickable {
		name = strconv.FormatUint(id, 10)
	}
	if !s.IsBox() && r.size() >= minOutline {
		if rings := p.outline(s); rings != nil {
			to.Outlines = append(to.Outlines, outlined{rings, count, name})
			return
		}
	}
	to.Boxes, to.BoxIDs = append(p.cam.appendRect(to.Boxes, r), int32(count)), append(to.BoxIDs, name)
}

// outline returns the rings of s that are in view, or nil if the frame has no room for them.
func (p *painter) outline(s geom.Shape) [][]int32 {
	if p.corners <= 0 || p.sourceCorners <= 0 {
		return nil
	}
	rings := [][]int32{}
	for _, source := range s.Outline(p.cam.plane) {
		if p.sourceCorners -= len(source); p.sourceCorners < 0 {
			return nil
		}
		ring := p.cam.ring(source)
		if p.corners -= len(ring) / 2; p.corners < 0 {
			return nil
		}
		if len(ring) > 0 {
			rings = append(rings, ring)
		}
	}
	return rings
}

func (p *painter) paintViews(count int) (out shapes) {
	for id, info := range p.views() {
		p.add(&out, id, info.Placed, info.Seen)
	}
	out.Partial = count > maxShapes
	return out
}

func (p *painter) paintRegions(count int) (out shapes, err error) {
	if count <= maxShapes {
		for h, info := range p.regions() {
			p.add(&out, uint64(h), info.Placed, info.Occupants)
		}
		return out, nil
	}
	// Too many to look at each: search outward from the centre, and stop before
	// a step, which doubles the area, would find too many.
	var found []trigger.Handle
	for i := 20; i >= 0 && !out.Partial; i-- {
		if found, err = p.Regions.At(found[:0], p.cam.column(math.Pow(math.Sqrt2, -float64(i)))); err != nil {
			return out, err
		}
		out.Partial = i > 0 && len(found) > maxLocated/2 || len(found) > maxShapes
	}
	for _, h := range found[:min(len(found), maxShapes)] {
		if info, err := p.region(h); err == nil {
			p.add(&out, uint64(h), info.Placed, info.Occupants)
		}
	}
	return out, nil
}

// atMost yields the first n pairs of seq, for n above 0.
func atMost[K, V any](n int, seq iter.Seq2[K, V]) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		left := n
		seq(func(k K, v V) bool {
			left--
			return yield(k, v) && left > 0
		})
	}
}
