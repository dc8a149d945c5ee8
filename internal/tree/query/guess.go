package query

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

const (
	guessK    = 32  // the most neighbours worth guessing for
	guessRoom = 160 // candidates past which a guess is given up
)

// guess tries to find the nearest entries with one scan, of a ball that should
// hold a few more than k at the local density. That waits for memory three
// times, where walking from near to far waits twice for every leaf. It offers
// nothing and reports false if the ball proves too small or far too large.
func (s *Nearest) guess(v *store.View, keep func(Ranked) Ranked) bool {
	// A count this far above k falls short of it about one time in fifty.
	want := float64(s.k) + 2*math.Sqrt(float64(s.k)) + 1
	radius := min(radiusFor(v.Base, s.lo, want), s.limit)
	if !(radius < store.Inf) {
		return false
	}
	// The scan is exact, so the ball need only be large enough after rounding.
	p := s.lo
	reach := radius*(1+1e-9) + (math.Abs(p.X)+math.Abs(p.Y)+math.Abs(p.Z))*0x1p-51 + math.SmallestNonzeroFloat64
	scan := Scan{Boxes: true}
	scan.SetBox(geom.Box{Min: geom.Vec{X: p.X - reach, Y: p.Y - reach, Z: p.Z - reach}, Max: geom.Vec{X: p.X + reach, Y: p.Y + reach, Z: p.Z + reach}}, s.Filter)
	if scan.test.SetRound(p, p, reach, form.XYZ) {
		scan.shape, scan.fit = geom.Sphere(p, reach), fitsShape
	}
	var best shortlist
	var found candidates
	if !found.take(&scan, v, func(r *write.Record) { best.add(s.k, r.ID, r.Box.Distance(p)) }) {
		return false
	}
	slots, ids, n := &found.slots, &found.ids, found.n
	// Squares are cheap and have no branches, so the loads overlap. They pick the
	// few that are worth a true distance.
	var squares [guessRoom]float64
	for i, slot := range slots[:n] {
		squares[i] = squareTo(v.Base, slot, p)
	}
	within := lowest(squares[:n], s.k, radius*radius)*(1+1e-9) + 1e-300
	for i, square := range squares[:n] {
		if square <= within {
			best.add(s.k, ids[i], v.Base.Box(slots[i]).Distance(p))
		}
	}
	return s.offerWithin(&best, s.k, radius, keep)
}

// candidates is the entries of the pages that a guess looks at.
type candidates struct {
	slots [guessRoom + kernel.Lanes]store.Ref
	ids   [guessRoom + kernel.Lanes]uint64
	n     int
}

// take fills c from a scan of v, and starts loading the boxes. The log's hits go to
// logged instead. It reports false if there are too many.
func (c *candidates) take(scan *Scan, v *store.View, logged func(*write.Record)) bool {
	scan.Start(v)
	for taken, more := 0, true; more; {
		taken, more = scan.Take(c.ids[c.n:], c.slots[c.n:])
		refs := c.slots[c.n:][:taken]
		if taken > 0 && refs[0]&store.InLog != 0 {
			for _, ref := range refs {
				logged(&v.Log.Records[ref&^store.InLog].Record)
			}
			continue
		}
		v.Base.PrefetchBoxes(refs)
		if c.n += taken; c.n > guessRoom {
			return false
		}
	}
	return true
}

// offerWithin offers those of the best that are within the radius of a guess, unless
// that was too small to hold k.
func (s *ranking) offerWithin(best *shortlist, k int, radius float64, keep func(Ranked) Ranked) bool {
	for best.n > 0 && best.distances[best.n-1] > radius {
		best.n--
	}
	if best.n < k && radius < s.limit {
		return false
	}
	for i, id := range best.ids[:best.n] {
		s.offer(id, best.distances[i], keep)
	}
	return true
}

// squareTo returns about the square of the distance from p to a slot's box.
func squareTo(v *store.Version, slot uint32, p geom.Vec) float64 {
	e, up := &v.Boxes[slot<<(v.Shift&1)], p.Z*p.Z
	if v.Shift != 0 {
		z := &v.Boxes[2*slot+1]
		up = gap(z[0]-p.Z, z[2]+p.Z)
	}
	return gap(e[0]-p.X, e[2]+p.X) + gap(e[1]-p.Y, e[3]+p.Y) + up
}

// lowest returns a bound, no higher than limit, with at least k of the values
// under it and seldom many more; or limit, if there are not that many.
func lowest(values []float64, k int, limit float64) float64 {
	low := 0.0
	for range 4 {
		middle, n := low/2+limit/2, 0
		for _, x := range values {
			n += store.Bit(x < middle)
		}
		if n >= k {
			limit = middle
		} else {
			low = middle
		}
	}
	return limit
}

// shortlist is the nearest few, in order.
type shortlist struct {
	n         int
	ids       [guessK + 1]uint64
	distances [guessK + 1]float64
}

func (l *shortlist) add(k int, id uint64, d float64) {
	i := l.n
	for ; i > 0 && (d < l.distances[i-1] || d == l.distances[i-1] && id < l.ids[i-1]); i-- {
		l.ids[i], l.distances[i] = l.ids[i-1], l.distances[i-1]
	}
	l.ids[i], l.distances[i], l.n = id, d, min(l.n+1, k)
}

// radiusFor returns the distance from p within which to expect count entries,
// judging by a page that p lies in, or +Inf if it lies in none.
func radiusFor(v *store.Version, p geom.Vec, count float64) float64 {
	q := [2]kernel.Exact(store.PointBox(p.X, p.Y, p.Z))
	for n := &v.Nodes[0]; ; {
		lanes := overlapping(v, n, &q)
		if lanes == 0 {
			return store.Inf
		}
		// Of several take the smallest, since another may be stretched by a giant.
		lane := bits.TrailingZeros16(lanes)
		for other := range store.Bits(lanes & (lanes - 1)) {
			if w := &n.Bounds[0]; w[0][other]+w[2][other]+w[1][other]+w[3][other] > w[0][lane]+w[2][lane]+w[1][lane]+w[3][lane] {
				lane = other
			}
		}
		if c := n.Children[lane]; !c.IsPage() {
			n = &v.Nodes[c]
			continue
		}
		size, share := v.LaneBox(n, lane).Size(), count/float64(n.Counts[lane])
		// A disc in the page's largest face, or a ball if it is deep enough for one.
		radius := math.Sqrt(share * max(size.X*size.Y, size.X*size.Z, size.Y*size.Z) / math.Pi)
		if v.Shift != 0 {
			radius = max(radius, math.Cbrt(share*size.X*size.Y*size.Z*(3/(4*math.Pi))))
		}
		return radius
	}
}
